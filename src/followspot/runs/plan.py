"""What a person asked for: objects, prompts, ends and swaps, as immutable data."""

import difflib
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from followspot.errors import FollowspotError
from followspot.prompts import Prompt, check_object_count
from followspot.runs.colours import default_colour
from followspot.runs.edits import (
    Direction,
    Edit,
    Mark,
    PlannedObject,
    Swap,
    check_frame,
    prompt_from_dict,
    prompt_to_dict,
)
from followspot.runs.timeline import Lane, Piece, Timeline, lay_out

MAX_EDITS = 100_000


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

    @classmethod
    def of(
        cls,
        prompts: Iterable[Prompt],
        direction: Direction = "forward",
        ends: Iterable[tuple[str, int]] = (),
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
        if any(isinstance(edit, Swap) and name in (edit.first, edit.second) for edit in self.edits):
            taken = {other.name for other in self.cast}
            alias = next(a for n in itertools.count(1) if (a := f"(deleted {n})") not in taken)
            return self.with_name(name, alias)._changed(alias, deleted=True)
        return Plan(
            tuple(other for other in self.cast if other is not planned),
            tuple(e for e in self.edits if isinstance(e, Swap) or e.prompt.object != name),
        )

    def with_name(self, name: str, new_name: str) -> "Plan":
        planned = self.object(name)
        return Plan(
            tuple(replace(p, name=new_name) if p is planned else p for p in self.cast),
            tuple(_renamed(edit, {name: new_name}) for edit in self.edits),
        )

    def with_colour(self, name: str, colour: str) -> "Plan":
        return self._changed(name, colour=colour)

    def with_prompt(self, prompt: Prompt, direction: Direction | None = None) -> "Plan":
        """Add a prompt, or replace the object's prompt on that frame. A new name adds an object.

        Without a direction, it carries the way that this frame was tracked, or else forwards.
        """
        name, frame = prompt.object, prompt.frame
        plan = self if name in self.lanes else self.with_object(name)
        if frame in plan.object(name).ends:
            plan = plan.without_end(name, frame)
        if keyframe := plan.lanes[name].keyframe_at(frame):
            old = plan._mark(keyframe.edit)
            new = Mark(replace(prompt, object=old.prompt.object), direction or old.direction)
            return plan._edited(keyframe.edit, new)
        leg = plan.lanes[name].leg_at(frame)
        direction = direction or ("backward" if leg and leg.step < 0 else "forward")
        return Plan(plan.cast, (*plan.edits, Mark(prompt, direction)))

    def without_prompt(self, name: str, frame: int) -> "Plan":
        keyframe = self.lanes[self.object(name).name].keyframe_at(frame)
        if keyframe is None:
            raise FollowspotError(f"{name!r} has no prompt on frame {frame}")
        return self._edited(keyframe.edit)

    def with_ends(self, ends: Iterable[tuple[str, int]]) -> "Plan":
        """End each (name, frame): it is not tracked from that frame on, until its next prompt."""
        frames = {planned.name: set(planned.ends) for planned in self.cast}
        for name, frame in ends:
            check_frame(frame)
            lane = self.lanes[self.object(name).name]
            if frame not in frames[name] and (lane.keyframe_at(frame) or not lane.leg_at(frame)):
                reason = "has a prompt" if lane.keyframe_at(frame) else "is not tracked"
                raise FollowspotError(f"{name!r} cannot end on frame {frame}, where it {reason}")
            frames[name].add(frame)
        cast = (replace(p, ends=tuple(sorted(frames[p.name]))) for p in self.cast)
        return Plan(tuple(cast), self.edits)

    def with_end(self, name: str, frame: int) -> "Plan":
        return self.with_ends([(name, frame)])

    def without_end(self, name: str, frame: int) -> "Plan":
        return self._changed(name, ends=tuple(e for e in self.object(name).ends if e != frame))

    def with_swap(self, first: str, second: str, start: int = 0, stop: int | None = None) -> "Plan":
        """Exchange two identities on the frames `start:stop`. Nothing is tracked again."""
        swap = Swap(self.object(first).name, self.object(second).name, start, stop)
        return Plan(self.cast, (*self.edits, swap))

    def extended(self, direction: Direction) -> "Plan":
        """Let each object's outermost prompt carry on to the source's edge, where none does."""
        edits = list(self.edits)
        for lane in lay_out([replace(p, ends=()) for p in self.cast], self.edits).values():
            for step, outermost in ((1, lane.keyframes[-1:]), (-1, lane.keyframes[:1])):
                if outermost and direction != ("backward" if step > 0 else "forward"):
                    beyond, position = outermost[0].frame + step, outermost[0].edit
                    if beyond >= 0 and lane.leg_at(beyond) is None:
                        edits[position] = replace(self._mark(position), direction="both")
        return Plan(self.cast, tuple(edits))

    def to_dict(self) -> dict[str, Any]:
        prompts: list[dict[str, Any]] = []
        swaps = []
        for edit in self.edits:
            if isinstance(edit, Swap):
                swaps.append(asdict(edit) | {"after_prompts": len(prompts)})
            else:
                prompts.append(prompt_to_dict(edit.prompt) | {"direction": edit.direction})
        objects = [asdict(planned) | {"ends": list(planned.ends)} for planned in self.cast]
        return {"objects": objects, "prompts": prompts, "swaps": swaps}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Plan":
        edits: list[Edit] = [Mark(prompt_from_dict(p), p["direction"]) for p in values["prompts"]]
        for s in reversed(values["swaps"]):
            edits.insert(s["after_prompts"], Swap(s["first"], s["second"], s["start"], s["stop"]))
        cast = (
            PlannedObject(p["name"], p["colour"], tuple(p["ends"]), p["deleted"])
            for p in values["objects"]
        )
        return cls(tuple(cast), tuple(edits))

    def _mark(self, position: int) -> Mark:
        mark = self.edits[position]
        assert isinstance(mark, Mark)
        return mark

    def _edited(self, position: int, *edits: Edit) -> "Plan":
        return Plan(self.cast, (*self.edits[:position], *edits, *self.edits[position + 1 :]))

    def _changed(self, name: str, **changes: Any) -> "Plan":
        planned = self.object(name)
        cast = (replace(p, **changes) if p is planned else p for p in self.cast)
        return Plan(tuple(cast), self.edits)


def _renamed(edit: Edit, names: Mapping[str, str]) -> Edit:
    if isinstance(edit, Swap):
        first, second = (names.get(name, name) for name in (edit.first, edit.second))
        return replace(edit, first=first, second=second)
    name = edit.prompt.object
    return replace(edit, prompt=replace(edit.prompt, object=names[name])) if name in names else edit
