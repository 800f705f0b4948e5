"""Moving arrays to a device and back, in few copies and with the host seldom waiting."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

# CUDA queues a smaller copy from ordinary memory. A larger one would wait for the queued work.
QUEUED_BYTES = 64 << 10


class Batch:
    """One output of a batch of calls. It comes to the host whole, when any row is first read."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    @cached_property
    def on_host(self) -> np.ndarray:
        return self.tensor.cpu().numpy()


class OnDevice:
    """An output that stays where it was computed until NumPy asks for it."""

    def __init__(self, batch: Batch, row: int = 0) -> None:
        self._batch, self._row = batch, row
        self.shape = tuple(batch.tensor.shape[1:])

    @cached_property
    def tensor(self) -> Tensor:
        return self._batch.tensor[self._row]

    @cached_property
    def _on_host(self) -> np.ndarray:
        rows = self._batch.on_host
        return rows[self._row].copy() if len(rows) > 1 else rows[0]  # a view would keep them all

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._on_host, dtype, copy=copy)

    def __len__(self) -> int:
        return self.shape[0]


def fill(batch: Tensor, values: Sequence[Any]) -> None:
    """Queue a copy of each value to the start of its row. The rest keeps what it held."""
    shape = shape_of(values[0])
    if all(isinstance(value, np.ndarray | np.generic) and value.shape == shape for value in values):
        rows = np.stack(values) if len(values) > 1 else np.asarray(values[0])[None]
        target = batch[tuple(map(slice, rows.shape[:2]))]
        target.copy_(_sendable(rows, batch), non_blocking=batch.is_cuda)
    elif all(isinstance(value, OnDevice) for value in values):
        torch.stack([value.tensor for value in values], out=batch[: len(values)])
    else:
        for index, value in enumerate(values):
            parts = [_on_device(part, batch) for part in _parts(value)]
            torch.cat(parts, out=batch[index, : length_of(value)])


def length_of(value: Any) -> int:
    return sum(map(len, _parts(value)))


def shape_of(value: Any) -> tuple[int, ...]:
    """Of a list, that of its first part."""
    return _parts(value)[0].shape


def dtype_of(value: Any) -> torch.dtype:
    first = _parts(value)[0]
    return first.tensor.dtype if isinstance(first, OnDevice) else getattr(torch, first.dtype.name)


def _parts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _sendable(array: np.ndarray, like: Tensor) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory() if like.is_cuda and array.nbytes > QUEUED_BYTES else tensor


def _on_device(value: Any, like: Tensor) -> Tensor:
    if isinstance(value, OnDevice):
        return value.tensor
    return _sendable(value, like).to(like.device, non_blocking=like.is_cuda)
