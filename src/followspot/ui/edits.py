"""The changes that the page can ask for.

Each says what was done, and not what the plan should become, so that quick clicks, or two tabs,
add up and never overwrite each other.
"""

import itertools
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat

from followspot.errors import FollowspotError
from followspot.prompts import Prompt
from followspot.runs.job import Job
from followspot.runs.planning.plan import Plan

FrameNumber = Annotated[int, Field(ge=0, lt=2**31)]
Point = tuple[FiniteFloat, FiniteFloat]


class Edit(BaseModel):
    kind: str

    @property
    def label(self) -> str:
        """What the page says of it after an undo, which may be far from the playhead."""
        frame = getattr(self, "frame", None)
        return self.kind if frame is None else f"{self.kind} on frame {frame}"

    @abstractmethod
    def applied(self, job: Job) -> Plan: ...


class AddObject(Edit):
    kind: Literal["new object"]

    def applied(self, job: Job) -> Plan:
        return job.plan.with_object(_free_name(job.plan))


class ObjectEdit(Edit):
    object: str


class Rename(ObjectEdit):
    kind: Literal["rename"]
    name: str

    def applied(self, job: Job) -> Plan:
        return job.plan.with_name(self.object, self.name.strip())


class Recolour(ObjectEdit):
    kind: Literal["colour"]
    colour: str

    def applied(self, job: Job) -> Plan:
        return job.plan.with_colour(self.object, self.colour)


class DeleteObject(ObjectEdit):
    kind: Literal["delete object"]

    def applied(self, job: Job) -> Plan:
        return job.plan.without_object(self.object)


class Swap(ObjectEdit):
    kind: Literal["swap"]
    other: str
    start: FrameNumber
    stop: FrameNumber | None = None

    def applied(self, job: Job) -> Plan:
        return job.plan.with_swap(self.object, self.other, self.start, self.stop)


class FrameEdit(ObjectEdit):
    frame: FrameNumber


class End(FrameEdit):
    kind: Literal["end"]

    def applied(self, job: Job) -> Plan:
        return job.plan.with_end(self.object, self.frame)


class RemoveEnd(FrameEdit):
    kind: Literal["remove end"]

    def applied(self, job: Job) -> Plan:
        return job.plan.without_end(self.object, self.frame)


class RemovePrompt(FrameEdit):
    kind: Literal["remove prompt"]

    def applied(self, job: Job) -> Plan:
        return job.plan.without_prompt(self.object, self.frame)


class RemovePoint(FrameEdit):
    kind: Literal["remove point"]
    point: Point

    def applied(self, job: Job) -> Plan:
        if (prompt := prompt_at(job.plan, self.object, self.frame)) is None:
            return job.plan
        points = tuple(point for point in prompt.points if point != self.point)
        negative = tuple(point for point in prompt.negative_points if point != self.point)
        if not (prompt.box or points or (prompt.mask and negative)):
            without = job.plan.without_prompt(self.object, self.frame)
            # A mask that was taken from the tracked results goes too; a chosen reading stays.
            if not prompt.mask or without.tracks[self.object].tracklet_at(self.frame):
                return without
        return job.plan.with_prompt(replace(prompt, points=points, negative_points=negative))


class Marking(Edit):
    object: str | None = None  # None starts a new one
    frame: FrameNumber

    def name_in(self, plan: Plan) -> str:
        return _free_name(plan) if self.object is None else plan.object(self.object).name


class DrawBox(Marking):
    kind: Literal["box"]
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]

    def applied(self, job: Job) -> Plan:
        return job.plan.with_prompt(Prompt(self.name_in(job.plan), self.frame, self.box))


class AddPoint(Marking):
    kind: Literal["point"]
    point: Point
    negative: bool = False

    def applied(self, job: Job) -> Plan:
        name = self.name_in(job.plan)
        points, negative = ((), (self.point,)) if self.negative else ((self.point,), ())
        if old := prompt_at(job.plan, name, self.frame):
            points_now, negative_now = old.points + points, old.negative_points + negative
            prompt = replace(old, points=points_now, negative_points=negative_now)
            return job.plan.with_prompt(prompt)
        has_mask = any(found.object == name and found.mask for found in job.run.result(self.frame))
        if self.negative and not has_mask:
            raise FollowspotError("there is no mask here to take from: drag a box or click first")
        return job.plan.with_prompt(job.clicked(name, self.frame, points, negative))


AnyEdit = Annotated[
    AddObject
    | Rename
    | Recolour
    | DeleteObject
    | Swap
    | End
    | RemoveEnd
    | RemovePrompt
    | RemovePoint
    | DrawBox
    | AddPoint,
    Field(discriminator="kind"),
]


def prompts_on(plan: Plan, frame: int) -> list[Prompt]:
    return [prompt for prompt in plan.prompts if prompt.frame == frame]


def prompt_at(plan: Plan, name: str, frame: int) -> Prompt | None:
    return next((prompt for prompt in prompts_on(plan, frame) if prompt.object == name), None)


def _free_name(plan: Plan) -> str:
    taken = {planned.name for planned in plan.cast}
    names = (f"object {number}" for number in itertools.count(len(plan.objects) + 1))
    return next(name for name in names if name not in taken)
