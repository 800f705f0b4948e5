"""A format-1 plan as today's. Its ends followed the direction of tracking, and not video time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from followspot.runs.planning.edits import FOREVER, End
from followspot.runs.planning.plan import Plan


def plan_of_record(values: Mapping[str, Any]) -> Plan:
    """The plan in a `run.json` of any format."""
    if values.get("format") != 1:
        return Plan.from_dict(values)
    # Without ends, today's rules cover all that the old ones did. The gaps that the record's
    # timeline shows are then made again, but for those that no end or swap had asked for.
    plan = Plan.from_dict({**values, "ends": []})
    causes = [end["frame"] for end in values["ends"]]
    causes += [edge for swap in plan.swaps for edge in (swap.start, (swap.stop or FOREVER) - 1)]
    ends = []
    for name, stretches in plan.layout.items():
        track = plan.tracks[name]
        for start, stop in _gaps(values["timeline"][name]):
            is_covered = any(a < stop and start < b for a, b, _ in stretches)
            if is_covered and any(start - 1 <= frame <= stop for frame in causes):
                is_open = stop == FOREVER or track.keyframe_at(stop)
                ends.append(End(name, start, None if is_open else stop))
    return Plan(plan.cast, (*plan.edits, *ends))


def _gaps(pieces: Sequence[Sequence[Any]]) -> Iterator[tuple[int, int]]:
    reached = 0
    for start, stop, _ in (*pieces, (FOREVER, None, None)):
        if reached < start:
            yield reached, start
        reached = stop or FOREVER
