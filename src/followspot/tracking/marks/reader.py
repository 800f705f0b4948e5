"""From a whole prompt to its mask: choose a reading of the first mark, then obey the others."""

from functools import reduce
from typing import NamedTuple

from followspot.geometry import Box, Window
from followspot.masks import Mask, box_of
from followspot.prompts import Prompt
from followspot.settings import FULL_SIDE
from followspot.tracking.batching import Step, together
from followspot.tracking.fitted import logit, sigmoid
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.marks.boxes import read_box, trimmed
from followspot.tracking.marks.clicks import pyramid, read_click
from followspot.tracking.marks.decoding import Marked, bare_mark, read_as_published, take_mask
from followspot.tracking.marks.readings import Reading
from followspot.tracking.marks.refining import refine
from followspot.tracking.segmenter import Segmenter
from followspot.tracking.windows import close_window

MAX_READINGS = 6  # that a person is offered
_COARSE = 120  # cells
_SAME_THING = 0.2  # the least likeness of a closer reading of it
_ALIKE = 0.7  # readings more alike than this are offered once
_LEAST_QUALITY = 0.25  # of one that is offered besides the best


class Answer(NamedTuple):
    mask: Mask
    confidence: float  # that the mask is an object, and not a patch of ground
    window: Window  # in which it was read
    marked: Marked | None = None  # where a published method has made its memory's input too


def read_prompt(
    segmenter: Segmenter, frame: EncodedFrame, prompt: Prompt, count: int = 1
) -> Step[list[Answer]]:
    """Up to `count` distinct masks that the prompt may mean, the likeliest first."""
    window, is_full = reading_window(segmenter, frame, prompt), segmenter.settings.view == "full"
    if not (segmenter.method.loose_boxes or prompt.mask) and (prompt.box or is_full):
        marked = yield from read_as_published(segmenter, frame, window, prompt)
        return [Answer(marked.mask, marked.confidence, window, marked)]
    if prompt.box:
        readings = yield from read_box(segmenter, frame, window, prompt.box)
    elif not prompt.mask:
        click = prompt.points[0]
        windows = [window] if is_full else pyramid(click, frame.size, segmenter.settings.sides)
        readings = yield from read_click(segmenter, frame, windows, click)
    else:
        readings = []
    firsts = yield from together(
        _answer(segmenter, frame, each, prompt) for each in _best(readings, prompt, count)
    )
    given = Answer(prompt.mask or bare_mark(prompt, frame.size), float(bool(prompt.mask)), window)
    answers = []
    for first in [each for each in firsts if each] or [given]:
        mask = yield from refine(segmenter, frame, first.window, first.mask, prompt)
        answers.append(first._replace(mask=mask))
    return answers


def mark(segmenter: Segmenter, frame: EncodedFrame, prompt: Prompt) -> Step[Marked]:
    """The prompt's mask, in the window where tracking starts."""
    (answer,) = yield from read_prompt(segmenter, frame, prompt)
    read_in, box = answer.window, answer.mask.box
    window = close_window(box.centre, box, frame.size, segmenter.settings)
    if read_in.side == FULL_SIDE or (
        read_in.side == window.side and window.box.iou(read_in.box) > 0.7
    ):
        if answer.marked:
            return answer.marked
        window = read_in
    return (yield from take_mask(segmenter, frame, window, answer.mask, answer.confidence))


def _answer(
    segmenter: Segmenter, frame: EncodedFrame, reading: Reading, prompt: Prompt
) -> Step[Answer | None]:
    box = prompt.box
    if box is None and reading.grid.sum() < _COARSE and segmenter.settings.view == "focus":
        # A click's mask of few cells is a blur, so its box is read again from close by.
        close = close_window(reading.box.centre, reading.box, frame.size, segmenter.settings)
        closer = yield from read_box(segmenter, frame, close, reading.box)
        closer = [each for each in closer if each.likeness(reading) > _SAME_THING]
        if closer:
            box, (reading,) = reading.box, _best(closer, Prompt(box=reading.box), 1)
    mask = (trimmed(reading, box) if box else reading.candidate).mask
    return (
        Answer(mask, sigmoid(logit("mark", reading.cues)), reading.encoding.window)
        if mask
        else None
    )


def _best(readings: list[Reading], prompt: Prompt, count: int) -> list[Reading]:
    def rank(reading: Reading) -> float:
        if prompt.mask:  # the guess that a box refines
            found = reading.candidate.mask
            return found.iou(prompt.mask) if found else 0.0
        return logit("box" if prompt.box else "click", reading.cues)

    kept: list[Reading] = []
    for reading in sorted(readings, key=rank, reverse=True):
        is_fair = not kept or reading.candidate.quality > _LEAST_QUALITY
        if is_fair and all(reading.likeness(other) < _ALIKE for other in kept):
            kept.append(reading)
    return kept[:count]


def reading_window(segmenter: Segmenter, frame: EncodedFrame, prompt: Prompt) -> Window:
    """For a box or a mask. Clicks do not move it, so that they change only their own parts."""
    settings = segmenter.settings
    if settings.view == "full":
        return Window(0, 0, *frame.size, FULL_SIDE)
    marks = [prompt.box, box_of(prompt.mask)]
    if not segmenter.method.loose_boxes:
        marks += [Box.around(x, y, 1, 1) for x, y in prompt.points]
    whole = Box(0, 0, *frame.size)
    box = reduce(Box.hull, [each for each in marks if each] or [whole]).intersection(whole) or whole
    window = close_window(box.centre, box, frame.size, settings)
    if (
        prompt.box
        and window.w * window.h > (settings.sides.usual / settings.least_magnification) ** 2
    ):
        # Later masks copy this one's habits, so a large object's is worth one finer look.
        snug = Box.around(*box.centre, settings.snug * box.w, settings.snug * box.h)
        return Window.covering(snug, frame.size, settings.sides.prompt)
    return window
