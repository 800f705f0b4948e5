"""What a person asked for: objects, prompts, ends and swaps, as immutable data."""

import difflib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field, replace
from functools import cached_property
from typing import Any

from followspot.colours import default_colour
from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.prompts import MAX_OBJECTS, Prompt, check_object_count
from followspot.runs.planning.edits import STEPS, Edit, End, Mark, PlannedObject, Retrack, Swap
from followspot.runs.planning.timeline import Layout, Timeline
from followspot.runs.planning.tracks import Keyframe, Laid, Track, lay_out

MAX_EDITS = 100_000
_KINDS = {Mark: "prompts", End: "ends", Swap: "swaps", Retrack: "retracks"}


@dataclass(frozen=True)
class Plan:
    """Each `with_` and `without_` method gives a new plan; keep the old one to undo it."""

    cast: tuple[PlannedObject, ...] = ()
    edits: tuple[Edit, ...] = ()  # in the order made: a later one prevails
    tracks: dict[str, Track] = field(init=False, repr=False, compare=False)
    earlier: InitVar[Laid | None] = None  # what the first of the edits have made, to save time
    _laid: Laid = field(init=False, repr=False, compare=False)

    def __post_init__(self, earlier: Laid | None) -> None:
        if len(self.edits) > MAX_EDITS:
            raise FollowspotError(f"there are {len(self.edits)} prompts; the limit is {MAX_EDITS}")
        names: set[str] = set()
        for planned in self.cast:
            if planned.name in names:
                raise FollowspotError(f"there is already an object named {planned.name!r}")
            names.add(planned.name)
        laid = lay_out(self.cast, self.edits, earlier)
        tracks = {planned.name: laid.tracks[planned.name] for planned in self.objects}
        vars(self).update(tracks=tracks, _laid=laid)
        if len(self.tracks) > MAX_OBJECTS:
            check_object_count(_most_at_once(self.layout))

    def __reduce__(self) -> tuple[Any, ...]:
        # The edits are all that a worker needs to be sent.
        return Plan, (self.cast, self.edits)

    @classmethod
    def of(
        cls,
        prompts: Iterable[Prompt],
        direction: Direction = "forward",
        ends: Iterable[End] = (),
    ) -> "Plan":
        """Each object starts at its first prompt (its last, backwards); the rest correct it.

        Each end is the first frame without the object as `direction` meets them.
        """
        prompts = list(prompts)
        names = dict.fromkeys(prompt.object for prompt in prompts)
        marks, started = [], set()
        for prompt in sorted(prompts, key=lambda p: p.frame, reverse=direction == "backward"):
            corrects = direction == "both" and prompt.object in started
            marks.append(Mark(prompt, "forward" if corrects else direction))
            started.add(prompt.object)
        cast = (PlannedObject(name, default_colour(place)) for place, name in enumerate(names))
        plan = cls(tuple(cast), tuple(marks))
        return plan._edited({}, [plan._as_met(end) for end in plan._checked(ends)])

    @property
    def objects(self) -> tuple[PlannedObject, ...]:
        return tuple(planned for planned in self.cast if not planned.deleted)

    @cached_property
    def classes(self) -> dict[str, str]:
        """By object, for those that have one."""
        return {each.name: each.class_name for each in self.objects if each.class_name}

    @cached_property
    def prompts(self) -> tuple[Prompt, ...]:
        """By object and frame, each under the name that it has after the swaps."""
        return tuple(
            replace(keyframe.forward.prompt, object=name)
            for name, track in self.tracks.items()
            for keyframe in track.keyframes
        )

    @property
    def ends(self) -> tuple[End, ...]:
        tracks = self.tracks.items()
        return tuple(End(name, each.frame) for name, track in tracks for each in track.endings())

    @property
    def swaps(self) -> tuple[Swap, ...]:
        return tuple(edit for edit in self.edits if isinstance(edit, Swap))

    @cached_property
    def layout(self) -> Layout:
        return {name: track.stretches for name, track in self.tracks.items()}

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.layout, self.classes)

    def object(self, name: str) -> PlannedObject:
        for planned in self.objects:
            if planned.name == name:
                return planned
        known = difflib.get_close_matches(name, self.tracks, n=8, cutoff=0)
        raise FollowspotError(f"there is no object {name!r}, only {', '.join(known) or 'none'}")

    def with_object(self, name: str, colour: str | None = None) -> "Plan":
        """Add an object that has no prompt yet."""
        taken = {planned.colour for planned in self.objects}
        free = (c for c in map(default_colour, itertools.count()) if c not in taken)
        return self.grown([PlannedObject(name, colour or next(free))], ())

    def grown(self, objects: Iterable[PlannedObject], edits: Iterable[Edit]) -> "Plan":
        """With these after its own. Only the tracks that they touch are laid out again."""
        return Plan((*self.cast, *objects), (*self.edits, *edits), self._laid)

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

    def with_classes(self, classes: Mapping[str, str | None]) -> "Plan":
        """Give these objects a class each, or with None take theirs away."""
        for name in classes.keys() - self.tracks.keys():
            self.object(name)  # which refuses it
        cast = (
            replace(p, class_name=classes[p.name]) if p.name in classes else p for p in self.cast
        )
        return Plan(tuple(cast), self.edits, self._laid)

    def with_prompt(self, prompt: Prompt, direction: Direction | None = None) -> "Plan":
        """Add a prompt, or replace the object's prompt on that frame. A new name adds an object.

        Without a direction it carries forwards, and also takes over the earlier frames that were
        tracked back through its own. A prompt that replaces another keeps that one's direction.
        """
        return self.with_prompts([prompt], direction)

    def with_prompts(self, prompts: Sequence[Prompt], direction: Direction | None = None) -> "Plan":
        plan = self
        for name in dict.fromkeys(prompt.object for prompt in prompts):
            plan = plan if name in plan.tracks else plan.with_object(name)
        changes: dict[int, Edit | None] = {}
        added, replaced = [], []
        for prompt in prompts:
            track = plan.tracks[prompt.object]
            if keyframe := track.keyframe_at(prompt.frame):
                old = plan._mark(keyframe.edit)
                mark = Mark(prompt, direction or old.direction)
                changes[keyframe.edit] = mark.renamed(*old.names)
                replaced.append(prompt)
            else:
                if (ending := track.ending_at(prompt.frame)) and ending.edit is not None:
                    changes[ending.edit] = None
                through = track.tracklet_at(prompt.frame)
                usual: Direction = "both" if through and through.step < 0 else "forward"
                added.append(Mark(prompt, direction or usual))
        added.sort(key=lambda mark: mark.prompt.frame * (-1 if mark.direction == "backward" else 1))
        plan = plan._edited(changes, added)
        return plan._retracked(replaced, direction) if direction else plan

    def direction_of(self, name: str, frame: int) -> Direction:
        """Which way the object's prompt on that frame was asked to carry."""
        return self._mark(self._keyframe(name, frame).edit).direction

    def without_prompt(self, name: str, frame: int) -> "Plan":
        plan = self._edited({self._keyframe(name, frame).edit: None})
        retracks = (Retrack(name, frame, step) for step in STEPS["both"])
        return plan._edited({plan.edits.index(r): None for r in retracks if r in plan.edits})

    def with_end(self, name: str, frame: int) -> "Plan":
        """The object is absent from this frame until its next prompt. Earlier frames stay."""
        return self.with_ends([End(name, frame)])

    def with_ends(self, ends: Iterable[End]) -> "Plan":
        return self._edited({}, self._checked(ends))

    def without_end(self, name: str, frame: int) -> "Plan":
        if (ending := self._track(name).ending_at(frame)) is None:
            raise FollowspotError(f"{name!r} does not end on frame {frame}")
        if ending.edit is None:
            raise FollowspotError(f"a swap ends {name!r} on frame {frame}: swap back, or mark it")
        return self._edited({ending.edit: None})

    def with_swap(self, first: str, second: str, start: int = 0, stop: int | None = None) -> "Plan":
        """Exchange two identities on the frames `start:stop`. Nothing is tracked again."""
        swap = Swap(self.object(first).name, self.object(second).name, start, stop)
        theirs = [i for i, edit in enumerate(self.edits) if {first, second} & set(edit.names)]
        if theirs and self.edits[theirs[-1]] in (swap, swap.renamed(second, first)):
            return self._edited({theirs[-1]: None})
        return self._edited({}, [swap])

    def extended(self, direction: Direction) -> "Plan":
        """Let each object's outermost prompt carry on to the source's edge, where none does."""
        changes: dict[int, Edit | None] = {}
        for track in self.tracks.values():
            for step in STEPS[direction] if track.keyframes else ():
                keyframe = track.keyframes[-1 if step > 0 else 0]
                beyond = keyframe.frame + step
                if beyond in track.reach(keyframe.frame, step) and not track.tracklet_at(beyond):
                    changes[keyframe.edit] = replace(self._mark(keyframe.edit), direction="both")
        return self._edited(changes)

    def to_dict(self) -> dict[str, Any]:
        """The edits are listed by kind, each with its `order` among them all."""
        values: dict[str, Any] = {"objects": [planned.to_dict() for planned in self.cast]}
        values |= {"prompts": [], "ends": [], "swaps": []}
        for order, edit in enumerate(self.edits):
            entry = edit.to_dict() if isinstance(edit, Mark) else dict(vars(edit))
            if isinstance(edit, End) and edit.stop is None:
                del entry["stop"]
            if isinstance(edit, End) and not edit.guessed:
                del entry["guessed"]
            values.setdefault(_KINDS[type(edit)], []).append(entry | {"order": order})
        return values

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Plan":
        edits: dict[int, Edit] = {p["order"]: Mark.from_dict(p) for p in values["prompts"]}
        for end in values["ends"]:
            guessed = bool(end.get("guessed"))
            edits[end["order"]] = End(end["object"], end["frame"], end.get("stop"), guessed)
        for swap in values["swaps"]:
            edits[swap["order"]] = Swap(swap["first"], swap["second"], swap["start"], swap["stop"])
        for each in values.get("retracks", ()):
            edits[each["order"]] = Retrack(each["object"], each["frame"], each["step"])
        if len(edits) != sum(len(values.get(kind, ())) for kind in _KINDS.values()):
            raise FollowspotError("each prompt, end and swap needs an `order` of its own")
        cast = map(PlannedObject.from_dict, values["objects"])
        return cls(tuple(cast), tuple(edits[order] for order in sorted(edits)))

    def _checked(self, ends: Iterable[End]) -> list[End]:
        """Those that are new."""
        new = [e for e in dict.fromkeys(ends) if not self._track(e.object).ending_at(e.frame)]
        for end in new:
            track = self._track(end.object)
            if (is_prompted := track.keyframe_at(end.frame)) or not track.tracklet_at(end.frame):
                reason = "has a prompt" if is_prompted else "is not tracked"
                raise FollowspotError(
                    f"{end.object!r} cannot end on frame {end.frame}, where it {reason}"
                )
        return new

    def _as_met(self, end: End) -> End:
        """In video time, an end that is met going backwards is the last frame of a gap."""
        track = self._track(end.object)
        if (tracklet := track.tracklet_at(end.frame)) is None or tracklet.step > 0:
            return end
        return End(end.object, track.reach(end.frame, -1).start, end.frame + 1)

    def _retracked(self, prompts: Sequence[Prompt], direction: Direction) -> "Plan":
        """Give these prompts the frames beside them, where a later edit has taken any."""
        retracks = []
        for prompt, step in itertools.product(prompts, STEPS[direction]):
            own = self._keyframe(prompt.object, prompt.frame).tracklet(step)
            frames = self.tracks[prompt.object].reach(prompt.frame, step)
            frames = frames[1:] if step > 0 else frames[:-1]
            stretches = self.layout[prompt.object]
            if frames and not any(
                a <= frames.start and frames.stop <= b and each is own for a, b, each in stretches
            ):
                retracks.append(Retrack(prompt.object, prompt.frame, step))
        earlier = {self.edits.index(each): None for each in retracks if each in self.edits}
        return self._edited(earlier, retracks)

    def _track(self, name: str) -> Track:
        return self.tracks[self.object(name).name]

    def _keyframe(self, name: str, frame: int) -> Keyframe:
        if (keyframe := self._track(name).keyframe_at(frame)) is None:
            raise FollowspotError(f"{name!r} has no prompt on frame {frame}")
        return keyframe

    def _mark(self, position: int) -> Mark:
        mark = self.edits[position]
        assert isinstance(mark, Mark)
        return mark

    def _edited(self, changes: Mapping[int, Edit | None], added: Sequence[Edit] = ()) -> "Plan":
        """`changes` replace edits by position, or with None remove them."""
        if not changes:
            return self.grown((), added) if added else self
        kept = (changes.get(position, edit) for position, edit in enumerate(self.edits))
        return Plan(self.cast, (*filter(None, kept), *added))

    def _changed(self, name: str, **changes: Any) -> "Plan":
        planned = self.object(name)
        cast = (replace(p, **changes) if p is planned else p for p in self.cast)
        return Plan(tuple(cast), self.edits, self._laid)


def _most_at_once(layout: Layout) -> int:
    """How many objects one pass has to track together.

    What leads back from a prompt that also carries forwards is left out: for a found object, it
    is not yet known how far that goes.
    """
    changes = [
        change
        for stretches in layout.values()
        for start, stop, tracklet in stretches
        if tracklet.step > 0 or tracklet.mark.direction == "backward"
        for change in ((start, 1), (stop, -1))
    ]
    return max(itertools.accumulate(change for _, change in sorted(changes)), default=0)
