"""The masks of prompts that are not tracked yet, and the other ways to read their marks."""

import threading
from collections import OrderedDict
from typing import NamedTuple, TypeVar

from followspot.errors import FollowspotError
from followspot.prompts import Prompt
from followspot.results import ObjectResult
from followspot.runs.job import Job
from followspot.runs.planning.edits import Mark

_KEPT = 512
_Value = TypeVar("_Value")


class _Reading(NamedTuple):
    choices: list[Prompt]  # smallest first; the default is the marks themselves, the rest masks
    position: int


class Previews:
    def __init__(self, job: Job) -> None:
        self._job, self._working = job, threading.RLock()
        self._results: OrderedDict[str, ObjectResult] = OrderedDict()
        self._readings: OrderedDict[str, _Reading] = OrderedDict()

    def known(self, prompt: Prompt) -> ObjectResult | None:
        return self._results.get(Mark(prompt).key)

    def make(self, prompt: Prompt) -> ObjectResult:
        with self._working:
            result = self.known(prompt) or self._job.preview(prompt)
            _keep(self._results, prompt, result)
            return result

    def expect_click(self, frame: int) -> None:
        with self._working:
            self._job.expect_click(frame)

    def other_reading(self, prompt: Prompt, step: int) -> Prompt:
        """The prompt for the next larger reading of its marks, or with a `step` of -1 smaller."""
        with self._working:
            if Mark(prompt).key not in self._readings:
                self._read(prompt)
            choices, position = self._readings[Mark(prompt).key]
        if not 0 <= position + step < len(choices):
            raise FollowspotError(
                f"these marks have no {'larger' if step > 0 else 'smaller'} reading"
            )
        return Mark(choices[position + step]).renamed(prompt.object).prompt

    def _read(self, prompt: Prompt) -> None:
        default = self.make(prompt)
        by_area = {each.area: each.mask for each in self._job.readings(prompt) if each.mask}
        areas = sorted({*by_area, default.area}, key=lambda area: area or 0)
        choices = [
            prompt
            if area == default.area
            else Prompt(prompt.object, prompt.frame, mask=by_area[area])
            for area in areas
        ]
        for position, choice in enumerate(choices):
            _keep(self._readings, choice, _Reading(choices, position))


def _keep(cache: OrderedDict[str, _Value], prompt: Prompt, value: _Value) -> None:
    cache[Mark(prompt).key] = value
    if len(cache) > _KEPT:
        cache.popitem(last=False)
