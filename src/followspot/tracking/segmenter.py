"""One pass of the network over one window, for one object."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import cv2
import numpy as np

from followspot.geometry import Box, Floats, Window
from followspot.masks import Mask, box_of
from followspot.methods import samite
from followspot.methods.base import Candidate, MaskPolicy, Memory, Recall, Score
from followspot.methods.catalogue import Method
from followspot.methods.prototypes import pool_prototypes
from followspot.network.base import Call, Network, Output
from followspot.settings import Settings
from followspot.tracking.appearance import Signature
from followspot.tracking.batching import Step
from followspot.tracking.frames import EncodedFrame, Encoding, coverage
from followspot.tracking.motion import MotionModel

BLANK_LOGIT = -1024.0
TAKEN_LOGIT = -10.0
PADDING_LABEL = -1


@dataclass(frozen=True)
class Segmentation:
    encoding: Encoding
    chosen: Candidate
    score: Score
    candidates: Sequence[Candidate] = ()
    scores: Sequence[Score] = ()
    prompt: samite.PositionalPrompt | None = None
    check: dict[str, float | bool] = field(default_factory=dict)
    conditioned: Output | None = None  # the coarse features after memory attention
    _signatures: dict[Candidate, Signature] = field(default_factory=dict)  # shared by its copies

    @property
    def signature(self) -> Signature:
        if self.chosen not in self._signatures:
            self._signatures[self.chosen] = Signature.of(self.chosen.logits, self.encoding)
        return self._signatures[self.chosen]

    def choosing(self, candidate: Candidate, score: Score) -> "Segmentation":
        return replace(self, chosen=candidate, score=score)

    def limited_to(self, mask: Mask) -> "Segmentation":
        """So that a memory does not hold another object's pixels."""
        if not (whole := self.chosen.mask) or not (
            lost := whole is not mask and whole.without(mask)
        ):
            return self
        taken = coverage(lost, self.window, len(self.chosen.logits)) > 0.5
        logits = np.where(taken, np.minimum(self.chosen.logits, TAKEN_LOGIT), self.chosen.logits)
        return replace(self, chosen=replace(self.chosen, logits=logits))

    @property
    def box(self) -> Box | None:
        return box_of(self.chosen.mask)

    @property
    def window(self) -> Window:
        return self.encoding.window


@dataclass(frozen=True)
class Segmenter:
    """The network, used as the settings and the method say."""

    network: Network
    settings: Settings
    method: Method

    def segment(
        self,
        frame: EncodedFrame,
        encoding: Encoding,
        recall: Recall,
        policy: MaskPolicy,
        motion: MotionModel,
        centre: tuple[float, float] | None = None,
    ) -> Step[Segmentation]:
        """Attend to the recalled memories, decode, and let the policy choose a mask.

        `centre` is where the object is looked for, in source pixels.
        """
        window, aligns = encoding.window, self.method.aligned_memories
        ((conditioned,),) = yield [attend_call(encoding, recall, centre if aligns else None)]
        calls = [decode_call(encoding, conditioned)]
        memories, prompt = [memory for memory, _ in recall.memories], None
        if self.method.positional_prompt:
            prompt = samite.positional_prompt(encoding.features, memories)
            calls.append(decode_call(encoding, conditioned, mask=prompt.logits))
        decoded = yield calls
        candidates, *prompted = (
            self.candidates(frame, window, each, motion)[1:] for each in decoded
        )
        scores = [policy.score(candidate) for candidate in candidates]
        best = max(range(len(scores)), key=lambda k: scores[k].total)
        look = Segmentation(
            encoding,
            candidates[best],
            scores[best],
            candidates,
            scores,
            prompt,
            conditioned=conditioned,
        )
        if not prompted:
            return look
        rival = max(prompted[0], key=lambda candidate: candidate.quality)
        check: dict[str, float | bool] = {"prompt_won": True}
        if self.settings.cycle_check:
            features = np.asarray(conditioned)
            a, b = samite.cycle_scores(features, [look.chosen.cells, rival.cells], memories)
            check = {"plain": a, "prompted": b, "prompt_won": b >= max(a, self.settings.beta)}
        if check["prompt_won"]:
            look = replace(look, chosen=rival, score=policy.score(rival))
        return replace(look, check=check)

    def candidates(
        self,
        frame: EncodedFrame,
        window: Window,
        decoded: Sequence[Output],
        motion: MotionModel | None = None,
    ) -> list[Candidate]:
        """The decoder's single mask and then its three alternatives.

        Without `motion` they answer a prompt, and are not blanked whatever their presence score.
        """
        logits, qualities, (presence,), pointers = map(np.asarray, decoded)
        specks = self.settings.keep_specks
        expected, usual = (motion.expected, motion.usual) if motion else (None, None)
        candidates = [
            Candidate(
                mask,
                float(quality),
                float(presence),
                pointer,
                window,
                frame.size,
                specks,
                expected,
                usual,
            )
            for mask, quality, pointer in zip(logits, qualities, pointers, strict=True)
        ]
        if motion and presence <= self.settings.presence_threshold:
            return [self.blanked(candidate) for candidate in candidates]
        return candidates

    def blanked(self, candidate: Candidate) -> Candidate:
        logits = np.full_like(candidate.logits, BLANK_LOGIT)
        return replace(candidate, logits=logits, pointer=self.network.no_object_pointer)

    def hidden(self, look: Segmentation) -> Segmentation:
        """The same look, as if the network had seen nothing."""
        chosen = replace(look.chosen, presence=min(look.chosen.presence, -1.0))
        return replace(look, chosen=self.blanked(chosen))

    def memorise(
        self,
        frame: EncodedFrame,
        look: Segmentation,
        age: int,
        binary: bool,
        given: Floats | None = None,
    ) -> Step[Memory]:
        """`given` is a mask prompt at the window's resolution, remembered as it is."""
        chosen, encoding = look.chosen, look.encoding
        mask: Any
        if given is not None:
            mask = given
        elif binary:
            mask = (chosen.window_logits > 0).astype(np.float32)
        else:
            mask = cv2.exp(-np.maximum(chosen.window_logits, -80))  # a sigmoid, in place
            np.reciprocal(np.add(mask, 1, out=mask), out=mask)
        features, occluded = encoding.features, np.float32(chosen.presence <= 0)
        inputs = {"coarse": encoding.coarse, "mask": mask, "occluded": occluded}
        ((tokens,),) = yield [Call("memorise", encoding.cells, inputs)]
        foreground, background = pool_prototypes(features, chosen.cells)
        checked = self.method.positional_prompt and self.settings.cycle_check
        return Memory(
            age=age,
            frame=frame.index,
            tokens=tokens,
            pointer=chosen.pointer,
            cells=chosen.cells,
            features=features if checked else None,
            foreground=foreground,
            background=background,
            quality=chosen.quality,
            presence=chosen.presence,
            motion=look.score.motion,
            box=look.box,
            window=look.window,
            pinned=binary,
        )


def decode_call(
    encoding: Encoding,
    features: Output | None = None,
    points: Floats | None = None,
    labels: Sequence[int] = (),
    mask: Floats | None = None,
) -> Call:
    """Without `features` from memory attention, the frame is decoded from its prompt alone."""
    # SAM 2 ends every prompt with a padding point, and stands in another where there are none.
    padding = 1 if labels else 2
    side = 4 * encoding.cells
    given = np.zeros((0, 2)) if points is None else points
    inputs = {
        "features": encoding.coarse if features is None else features,
        "middle": encoding.middle,
        "fine": encoding.fine,
        "unconditioned": np.float32(features is None),
        "points": np.concatenate([given, np.zeros((padding, 2))], dtype=np.float32),
        "labels": np.array([*labels, *[PADDING_LABEL] * padding], np.int64),
        "mask": np.zeros((side, side), np.float32) if mask is None else mask,
        "has_mask": np.bool_(mask is not None),
    }
    return Call("decode", encoding.cells, inputs)


def attend_call(
    encoding: Encoding, recall: Recall, centre: tuple[float, float] | None = None
) -> Call:
    memories = [memory for memory, _ in recall.memories]
    rows = np.array([row for _, row in recall.memories], np.int64)
    inputs = {
        "coarse": encoding.coarse,
        "tokens": [memory.tokens for memory in memories],
        "places": np.concatenate([_aligned(m, encoding, centre) for m in memories]),
        "rows": rows.repeat([len(memory.tokens) for memory in memories]),
        "pointers": np.stack([pointer for pointer, _ in recall.pointers]),
        "pointer_ages": np.array([age for _, age in recall.pointers], np.float32),
    }
    return Call("attend", encoding.cells, inputs)


def _aligned(memory: Memory, encoding: Encoding, centre: tuple[float, float] | None) -> Floats:
    """The places of a memory's tokens, moved so that its object lies at `centre`.

    The network doubts an object that is not where its memories have it, and one that left the
    picture was last seen at the edge of its window.
    """
    places = _places(len(memory.cells), encoding.cells)
    if not (centre and memory.box):
        return places
    then = memory.window.to_unit(np.array(memory.box.centre))
    shift = encoding.window.to_unit(np.array(centre)) - then
    return (places + shift * encoding.cells).astype(np.float32)


@cache
def _places(memory_cells: int, cells: int) -> Floats:
    steps = (np.arange(memory_cells, dtype=np.float32) + 0.5) * cells / memory_cells - 0.5
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
