"""What a person asked for: objects, prompts, ends and swaps, as immutable data."""

import difflib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.prompts import Prompt, check_object_count
from followspot.runs.planning.colours import default_colour
from followspot.runs.planning.edits import Edit, End, Mark, PlannedObject, Swap
from followspot.runs.planning.timeline import Lane, Piece, Timeline, lay_out

MAX_EDITS = 100_000
_KINDS = {Mark: "prompts", End: "ends", Swap: "swaps"}


@dataclass(frozen=True)
class Plan:
    """Each `with_` and `without_` method gives a new plan; keep the old one to undo it."""

    cast: tuple[PlannedObject, ...] = ()
    edits: tuple[Edit, ...] = ()  # in the order made: a later one prevails
    lanes: dict[str, Lane] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_object_count(len(self.objects))
        if len(self.edits) > MAX_EDITS:
            raise FollowspotError(f"there are {len(self.edits)} prompts; the limit is {MAX_EDITS}")
        names: set[str] = set()
        for planned in self.cast:
            if planned.name in names:
                raise FollowspotError(f"there is already an object named {planned.name!r}")
            names.add(planned.name)
        vars(self)["lanes"] = lay_out(self.cast, self.edits)

    def __reduce__(self) -> tuple[Any, ...]:
        # A long chain of legs is too deep to be copied, or sent to a worker, link by link.
        return Plan, (self.cast, self.edits)

    @classmethod
    def of(
        cls,
        prompts: Iterable[Prompt],
        direction: Direction = "forward",
        ends: Iterable[End] = (),
    ) -> "Plan":
        """Each object starts at its first prompt (its last, backwards); the rest correct it."""
        prompts = list(prompts)
        names = dict.fromkeys(prompt.object for prompt in prompts)
        marks, started = [], set()
        for prompt in sorted(prompts, key=lambda p: p.frame, reverse=direction == "backward"):
            corrects = direction == "both" and prompt.object in started
            marks.append(Mark(prompt, "forward" if corrects else direction))
            started.add(prompt.object)
        cast = (PlannedObject(name, default_colour(place)) for place, name in enumerate(names))
        return cls(tuple(cast), tuple(marks)).with_ends(ends)

    @property
    def objects(self) -> tuple[PlannedObject, ...]:
        return tuple(planned for planned in self.cast if not planned.deleted)

    @cached_property
    def prompts(self) -> tuple[Prompt, ...]:
        """By object and frame, each under the name that it has after the swaps."""
        return tuple(
            replace(keyframe.forward.prompt, object=name)
            for name, lane in self.lanes.items()
            for keyframe in lane.keyframes
        )

    @property
    def ends(self) -> tuple[End, ...]:
        lanes = self.lanes.items()
        return tuple(End(name, ending.frame) for name, lane in lanes for ending in lane.endings)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(
            {
                name: [Piece(start, stop, leg.key) for start, stop, leg in lane.stretches()]
                for name, lane in self.lanes.items()
            }
        )

    def object(self, name: str) -> PlannedObject:
        for planned in self.objects:
            if planned.name == name:
                return planned
        known = difflib.get_close_matches(name, self.lanes, n=8, cutoff=0)
        raise FollowspotError(f"there is no object {name!r}, only {', '.join(known) or 'none'}")

    def with_object(self, name: str, colour: str | None = None) -> "Plan":
        """Add an object that has no prompt yet."""
        taken = {planned.colour for planned in self.objects}
        free = (c for c in map(default_colour, itertools.count()) if c not in taken)
        return Plan((*self.cast, PlannedObject(name, colour or next(free))), self.edits)

    def without_object(self, name: str) -> "Plan":
        planned = self.object(name)
        if any(isinstance(edit, Swap) and name in edit.names for edit in self.edits):
            taken = {other.name for other in self.cast}
            alias = next(a for n in itertools.count(1) if (a := f"(deleted {n})") not in taken)
            return self.with_name(name, alias)._changed(alias, deleted=True)
        cast = tuple(other for other in self.cast if other is not planned)
        return Plan(cast, tuple(edit for edit in self.edits if name not in edit.names))

    def with_name(self, name: str, new_name: str) -> "Plan":
        planned = self.object(name)
        cast = tuple(replace(p, name=new_name) if p is planned else p for p in self.cast)
        edits = (
            edit.renamed(*(new_name if each == name else each for each in edit.names))
            if name in edit.names
            else edit
            for edit in self.edits
        )
        return Plan(cast, tuple(edits))

    def with_colour(self, name: str, colour: str) -> "Plan":
        return self._changed(name, colour=colour)

    def with_prompt(self, prompt: Prompt, direction: Direction | None = None) -> "Plan":
        """Add a prompt, or replace the object's prompt on that frame. A new name adds an object.

        Without a direction, it carries the way that this frame was tracked, or else forwards.
        """
        return self.with_prompts([prompt], direction)

    def with_prompts(self, prompts: Sequence[Prompt], direction: Direction | None = None) -> "Plan":
        plan = self
        for name in dict.fromkeys(prompt.object for prompt in prompts):
            plan = plan if name in plan.lanes else plan.with_object(name)
        changes: dict[int, Edit | None] = {}
        added = []
        for prompt in prompts:
            lane = plan.lanes[prompt.object]
            if ending := lane.ending_at(prompt.frame):
                changes[ending.edit] = None
            if keyframe := lane.keyframe_at(prompt.frame):
                old = plan._mark(keyframe.edit)
                changes[keyframe.edit] = Mark(prompt, direction or old.direction).renamed(
                    *old.names
                )
            else:
                backward = (leg := lane.leg_at(prompt.frame)) and leg.step < 0
                added.append(Mark(prompt, direction or ("backward" if backward else "forward")))
        added.sort(key=lambda mark: mark.prompt.frame * (-1 if mark.direction == "backward" else 1))
        return plan._edited(changes, added)

    def without_prompt(self, name: str, frame: int) -> "Plan":
        if (keyframe := self._lane(name).keyframe_at(frame)) is None:
            raise FollowspotError(f"{name!r} has no prompt on frame {frame}")
        return self._edited({keyframe.edit: None})

    def with_end(self, name: str, frame: int) -> "Plan":
        """The object is not tracked from this frame on, until its next prompt."""
        return self.with_ends([End(name, frame)])

    def with_ends(self, ends: Iterable[End]) -> "Plan":
        added = [e for e in dict.fromkeys(ends) if not self._lane(e.object).ending_at(e.frame)]
        for end in added:
            lane = self._lane(end.object)
            if (is_prompted := lane.keyframe_at(end.frame)) or not lane.leg_at(end.frame):
                reason = "has a prompt" if is_prompted else "is not tracked"
                raise FollowspotError(
                    f"{end.object!r} cannot end on frame {end.frame}, where it {reason}"
                )
        return self._edited({}, added) if added else self

    def without_end(self, name: str, frame: int) -> "Plan":
        if (ending := self._lane(name).ending_at(frame)) is None:
            raise FollowspotError(f"{name!r} does not end on frame {frame}")
        return self._edited({ending.edit: None})

    def with_swap(self, first: str, second: str, start: int = 0, stop: int | None = None) -> "Plan":
        """Exchange two identities on the frames `start:stop`. Nothing is tracked again."""
        swap = Swap(self.object(first).name, self.object(second).name, start, stop)
        return self._edited({}, [swap])

    def extended(self, direction: Direction) -> "Plan":
        """Let each object's outermost prompt carry on to the source's edge, where none does."""
        changes: dict[int, Edit | None] = {}
        for lane in self.lanes.values():
            sides = (("backward", lane.keyframes[-1:], 1), ("forward", lane.keyframes[:1], -1))
            for inward, outermost, step in sides:
                for keyframe in outermost if direction != inward else ():
                    mark, beyond = self._mark(keyframe.edit), keyframe.frame + step
                    if mark.direction == inward and beyond >= 0 and not lane.leg_at(beyond):
                        changes[keyframe.edit] = replace(mark, direction="both")
        return self._edited(changes)

    def to_dict(self) -> dict[str, Any]:
        """The edits are listed by kind, each with its `order` among them all."""
        values: dict[str, Any] = {"objects": [asdict(planned) for planned in self.cast]}
        values |= {kind: [] for kind in _KINDS.values()}
        for order, edit in enumerate(self.edits):
            entry = edit.to_dict() if isinstance(edit, Mark) else asdict(edit)
            values[_KINDS[type(edit)]].append(entry | {"order": order})
        return values

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Plan":
        edits: dict[int, Edit] = {p["order"]: Mark.from_dict(p) for p in values["prompts"]}
        edits |= {e["order"]: End(e["object"], e["frame"]) for e in values["ends"]}
        for swap in values["swaps"]:
            edits[swap["order"]] = Swap(swap["first"], swap["second"], swap["start"], swap["stop"])
        if len(edits) != sum(len(values[kind]) for kind in _KINDS.values()):
            raise FollowspotError("each prompt, end and swap needs an `order` of its own")
        cast = (PlannedObject(p["name"], p["colour"], p["deleted"]) for p in values["objects"])
        return cls(tuple(cast), tuple(edits[order] for order in sorted(edits)))

    def _lane(self, name: str) -> Lane:
        return self.lanes[self.object(name).name]

    def _mark(self, position: int) -> Mark:
        mark = self.edits[position]
        assert isinstance(mark, Mark)
        return mark

    def _edited(self, changes: Mapping[int, Edit | None], added: Sequence[Edit] = ()) -> "Plan":
        """`changes` replace edits by position, or with None remove them."""
        kept = (changes.get(position, edit) for position, edit in enumerate(self.edits))
        return Plan(self.cast, (*filter(None, kept), *added))

    def _changed(self, name: str, **changes: Any) -> "Plan":
        planned = self.object(name)
        cast = (replace(p, **changes) if p is planned else p for p in self.cast)
        return Plan(tuple(cast), self.edits)
