"""Searching one frame for objects, and what was found, until a person says yes or no to each."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from followspot.colours import default_colour
from followspot.detections import Detection
from followspot.errors import FollowspotError
from followspot.finding.alike.examples import Example
from followspot.finding.words import WordDetector
from followspot.masks import Mask
from followspot.prompts import Prompt
from followspot.runs.alike import label_of
from followspot.runs.discovery import inside, new_name
from followspot.runs.job import Job
from followspot.runs.planning.edits import PlannedObject
from followspot.runs.planning.plan import Plan
from followspot.ui.edits import FrameNumber, prompts_on
from followspot.ui.pictures import outline
from followspot.ui.previews import Previews
from followspot.ui.tasks import Task

OFFERED_SCORE = 0.25  # finds by example from this score up are shown, the doubtful ones unticked


@dataclass(frozen=True)
class Finds:
    frame: int
    sought: str  # as the page says it
    detections: Sequence[Detection]
    sure: float  # the score from which a find starts ticked
    id: str = field(default_factory=lambda: secrets.token_hex(4))

    def view(self) -> dict[str, Any]:
        found = [
            {
                "box": [round(value, 1) for value in each.box],
                "outline": outline(each.mask) if each.mask else [],
                "label": each.label,
                "score": each.score,
                "sure": each.score >= self.sure,
            }
            for each in self.detections
        ]
        return {"id": self.id, "frame": self.frame, "sought": self.sought, "found": found}

    def added_to(self, plan: Plan, chosen: Collection[int]) -> Plan:
        """With a new object for each of the `chosen` positions."""
        if not set(chosen) <= set(range(len(self.detections))):
            raise FollowspotError(f"there are only {len(self.detections)} finds")
        cast, prompts = list(plan.cast), []
        for each in (self.detections[position] for position in sorted(chosen)):
            name = new_name(each.label, cast)
            cast.append(PlannedObject(name, default_colour(len(cast)), class_name=each.label))
            prompts.append(
                Prompt(name, self.frame, None if each.mask else each.box, mask=each.mask)
            )
        return Plan(tuple(cast), plan.edits).with_prompts(prompts)


class Search(BaseModel):
    """For what `words` name, or else for what looks `like` that object does on the frame."""

    frame: FrameNumber
    words: str | None = None
    like: str | None = None

    def check(self, job: Job) -> None:
        if self.frame not in job.run.record.frames:
            raise FollowspotError(f"frame {self.frame} is outside this run")
        if self.words is None and self.like is None:
            raise FollowspotError("mark an object first: drag a box around it, or click it")

    def run(self, job: Job, previews: Previews, task: Task) -> Finds:
        """What is found beside the objects that are on the frame already."""
        from followspot.finding.alike import search  # these import the tracker
        from followspot.finding.matching import unknown

        frame, network = job.source.frame(self.frame), job.engine.network()
        task.details["stage"] = "Searching this frame"
        masks = self._masks(job, previews)
        if self.words is not None:
            task.details["stage"] = "Loading the detector"
            detector = WordDetector(self.words)
            detector.start(job.source, network)
            task.check_halt()
            task.details["stage"] = "Searching this frame"
            sought, sure, found = ", ".join(detector.words), 0.0, detector.detect(frame)
        elif (name := self.like or "") in masks:
            label = job.plan.classes.get(name) or label_of(job.plan, [name])
            examples = [Example.cut(frame, masks[name], label)]
            searching = search.ExampleSearch(network, examples, frame.size, OFFERED_SCORE)
            sought, sure = f"like {name}", search.MIN_SCORE
            found = searching.detect(frame, task.check_halt)
        else:
            raise FollowspotError(f"{self.like!r} is not seen on frame {self.frame}")
        task.check_halt()
        new = unknown(inside(found, frame.size), list(masks.values()), frame.size)
        task.details |= {"found": len(new), "known": len(found) - len(new)}
        return Finds(self.frame, sought, new, sure)

    def _masks(self, job: Job, previews: Previews) -> dict[str, Mask]:
        results = {each.object: each for each in job.run.result(self.frame)}
        for prompt in prompts_on(job.plan, self.frame):
            results[prompt.object] = results.get(prompt.object) or previews.make(prompt)
        return {name: each.mask for name, each in results.items() if each.mask}
