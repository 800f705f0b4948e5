"""What every backend offers: run a batch of stage calls."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from followspot.geometry import Floats
from followspot.network.weights import Weights

Stage = Literal["encode", "attend", "decode", "memorise"]
STRIDE = 16  # the side in pixels of a cell, which is one token of the coarse features


class Output(Protocol):
    """An array wherever the backend keeps it. `np.asarray` reads it, and may have to wait."""

    def __array__(self) -> np.ndarray: ...

    def __len__(self) -> int: ...


Outputs = tuple[Output, ...]


class Call(NamedTuple):
    """A request to run one stage on one window, which is `cells` cells a side.

    `inputs` are the arguments of the stage's `forward`, without the batch axis. Each is an array,
    an earlier call's output, or a list of those to be concatenated.
    """

    stage: Stage
    cells: int
    inputs: dict[str, Any]


class Network(ABC):
    """SAM 2.1's weights, ready to run. It holds no tracking state, so trackers may share it."""

    def __init__(self, weights: Weights, device: str, precision: str) -> None:
        self.weights, self.device, self.precision = weights, device, precision
        self.no_object_pointer = weights.tensor("no_object_pointer")[0]
        self._mask_kernel = weights.tensor("mask_downsample.weight")[0, 0]
        self._mask_bias = weights.tensor("mask_downsample.bias")

    @abstractmethod
    def run(self, calls: Sequence[Call]) -> list[Outputs]:
        """The outputs of calls that do not depend on each other, of any stages and sizes."""

    @abstractmethod
    def prepare(self, sides: Sequence[int]) -> None:
        """Load what these window sizes need, so that the first frame does not wait for it."""

    def dense_prompt(self, mask_ss: Floats) -> Floats:
        """A given mask as SAM 2 feeds it to the decoder, at a quarter of its side."""
        side = len(mask_ss) // 4
        blocks = mask_ss.reshape(side, 4, side, 4)
        return np.einsum("yixj,ij->yx", blocks, self._mask_kernel) + self._mask_bias

    def describe(self) -> dict[str, str]:
        return {
            "name": self.weights.name,
            "revision": self.weights.revision,
            "device": self.device,
            "precision": self.precision,
        }
