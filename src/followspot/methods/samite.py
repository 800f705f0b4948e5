"""SAMITE (Xu et al., 2025): the prototypical memory bank, positional prompt and cycle check."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from followspot.geometry import Bitmap, Floats, resize
from followspot.methods.base import Memory, MemoryPolicy, Recall
from followspot.methods.prototypes import lengths_of, pool_prototypes, unit
from followspot.methods.samurai import is_good
from followspot.settings import Settings

# Each half of a 256-channel position code has a sine and a cosine at each of these.
_FREQUENCIES = 10_000.0 ** -(np.arange(64) / 64)


class PrototypicalBank(MemoryPolicy):
    """Of the newest good frames, those most like the prompted one and the newest (eq. 4 to 7)."""

    def __init__(self, settings: Settings, prompted: Sequence[Memory]) -> None:
        super().__init__(settings, prompted)
        self.bank: list[Memory] = []

    @property
    def slots(self) -> int:
        return self.settings.memory_slots

    def add(self, memory: Memory) -> None:
        self.keep_pointer(memory)
        if is_good(memory, self.settings):
            self.bank = [*self.bank, memory][-self.settings.bank_size :]

    def recall(self, age: int) -> Recall:
        return self.recall_from(self.bank, age)

    def recall_from(self, bank: Sequence[Memory], age: int) -> Recall:
        others, anchor = bank[:-1], bank[-1:]
        scores = self._likenesses(bank)[:-1]
        # Ties go to the newer frame, so with both anchors off this is the newest six.
        ranked = sorted(range(len(others)), key=lambda i: (scores[i], i), reverse=True)
        best = [others[i] for i in sorted(ranked[: self.slots - 2])]
        by_frame = {memory.frame: score for memory, score in zip(others, scores, strict=True)}
        return self.standard_recall(age, [*best, *anchor], scores=by_frame)

    def _likenesses(self, bank: Sequence[Memory]) -> list[float]:
        """Of each memory in the bank to the two anchors."""
        settings = self.settings
        if not (bank and (settings.feature_anchor or settings.position_anchor)):
            return [0.0] * len(bank)
        both = settings.feature_anchor and settings.position_anchor
        alpha = settings.alpha if both else float(settings.position_anchor)
        prototypes = unit(np.array([m.foreground for m in (self.prompted[-1], *bank)]))
        anchors = (1 - alpha) * prototypes[0] + alpha * prototypes[-1]
        return ((np.einsum("kc,c->k", prototypes[1:], anchors) + 1) / 2).tolist()


class PositionalPrompt(NamedTuple):
    discriminative: Floats  # (g, g), the mean over the memories
    position: Floats  # (g, g)
    prior: Floats  # (g, g), 0 to 1

    @property
    def logits(self) -> Floats:
        """The dense prompt, at the decoder's (4g, 4g)."""
        side = 4 * len(self.prior)
        return resize(self.prior * 20 - 10, side, side)


def positional_prompt(features_ggc: Floats, memories: Sequence[Memory]) -> PositionalPrompt:
    """Where the object should be, by its look in each memory and its last place (eq. 8 to 13)."""
    cells = len(features_ggc)
    contrasts = np.stack([unit(m.foreground) - unit(m.background) for m in memories])
    placed = features_ggc + _sine_code(cells)
    discriminative = _discriminative(placed, lengths_of(placed), contrasts)
    position = position_prior(memories[-1].cells, cells)
    prior = _peak_at_one(discriminative * position).mean(axis=0)
    return PositionalPrompt(discriminative.mean(axis=0), position, prior)


def cycle_scores(
    conditioned_ggc: Floats, masks: Sequence[Bitmap], memories: Sequence[Memory]
) -> list[float]:
    """How well each (g, g) mask, used as a memory, finds the object in the memories' own frames."""
    prototypes = (pool_prototypes(conditioned_ggc, cells) for cells in masks)
    contrasts = np.stack([unit(inside) - unit(outside) for inside, outside in prototypes])
    shared, either = np.zeros((2, len(masks)))
    for memory in memories:
        assert memory.features is not None
        positions = np.stack([position_prior(cells, len(memory.cells)) for cells in masks])
        likely = _discriminative(memory.features, memory.feature_lengths, contrasts)
        found = _peak_at_one(likely * positions) >= 0.5
        shared += (found & memory.cells).sum(axis=(1, 2))
        either += (found | memory.cells).sum(axis=(1, 2))
    return (shared / np.maximum(either, 1)).tolist()


def position_prior(mask_cells: Bitmap, cells: int) -> Floats:
    """(cells, cells), 0 to 1: each cell's position code against the mask's mean code (eq. 11)."""
    # All codes are equally long and the min-max removes scale, so the cosine is a plain
    # product, which splits into a term for the row and a term for the column.
    likeness = _code_products(cells, len(mask_cells))
    prior = (likeness @ mask_cells.sum(axis=1))[:, None] + likeness @ mask_cells.sum(axis=0)
    prior -= prior.min()
    return (prior / max(prior.max(), 1e-8)).astype(np.float32)


def _discriminative(features_ggc: Floats, lengths_gg: Floats, contrasts_kc: Floats) -> Floats:
    """(k, g, g): half of cos(feature, foreground) - cos(feature, background), where positive."""
    # A product for each row is too small for BLAS to wake its threads, which takes longer.
    products = (features_ggc @ contrasts_kc.T).transpose(2, 0, 1)
    return np.maximum(products, 0) / (2 * lengths_gg)


def _peak_at_one(priors_kgg: Floats) -> Floats:
    return priors_kgg / np.maximum(priors_kgg.max(axis=(1, 2), keepdims=True), 1e-8)


@cache
def _code_products(cells: int, mask_cells: int) -> Floats:
    mask_places = (np.arange(mask_cells) + 0.5) * cells / mask_cells - 0.5
    distances = np.arange(cells)[:, None] - mask_places
    return np.cos(distances[..., None] * _FREQUENCIES).sum(axis=-1)


@cache
def _sine_code(cells: int) -> Floats:
    """A tenth of SAM 2's position encoding, as (g, g, 256)."""
    angles = (np.arange(1, cells + 1) * 2 * np.pi / cells)[:, None] * _FREQUENCIES
    half = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(cells, -1)
    return 0.1 * np.concatenate(np.broadcast_arrays(half[:, None], half[None]), -1).astype(
        np.float32
    )
