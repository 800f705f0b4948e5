"""Moving arrays to a device and back, with the host waiting as seldom as it can."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor


class OnDevice:
    """An output that stays where it was computed until NumPy asks for it."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    @cached_property
    def _on_host(self) -> np.ndarray:
        return self.tensor.cpu().numpy()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._on_host, dtype, copy=copy)

    def __len__(self) -> int:
        return self.tensor.shape[0]


def fill(batch: Tensor, values: Sequence[Any]) -> None:
    """Queue a copy of each value to the start of its row. The rest keeps what it held."""
    for index, value in enumerate(values):
        row, start = batch[index], 0
        for part in _parts(value):
            source = _tensor(part)
            # A copy from ordinary memory would wait for the work that is already queued.
            if batch.is_cuda and not source.is_cuda:
                source = source.pin_memory()
            target = row[start : (start := start + len(part))] if row.ndim else row
            target.copy_(source, non_blocking=batch.is_cuda)


def length_of(value: Any) -> int:
    return sum(map(len, _parts(value)))


def shape_of(value: Any) -> tuple[int, ...]:
    """Of a list, that of its first part."""
    return _parts(value)[0].shape


def dtype_of(value: Any) -> torch.dtype:
    return _tensor(_parts(value)[0]).dtype


def _parts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tensor(value: Any) -> Tensor:
    return value.tensor if isinstance(value, OnDevice) else torch.from_numpy(np.asarray(value))
