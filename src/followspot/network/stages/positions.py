"""SAM 2's position encodings, as functions of a place so that they serve any window size."""

import math

import torch
from torch import Tensor

TEMPERATURE = 10_000.0


def cell_places(cells: int, device: torch.device) -> Tensor:
    """(x, y) of every cell in row-major order, as (n, 2)."""
    steps = torch.arange(cells, dtype=torch.float32, device=device)
    y, x = torch.meshgrid(steps, steps, indexing="ij")
    return torch.stack([x.flatten(), y.flatten()], dim=-1)


def frequencies(count: int, device: torch.device) -> Tensor:
    return TEMPERATURE ** -(torch.arange(count, dtype=torch.float32, device=device) / count)


def sine_code(places_xy: Tensor, cells: int, channels: int) -> Tensor:
    """(..., channels): the row's half and then the column's, sine and cosine interleaved."""
    turns_yx = (places_xy.flip(-1) + 1) * (2 * math.pi / cells)
    angles = (turns_yx[..., None] * frequencies(channels // 4, places_xy.device)).flatten(-2)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)


def rotary_code(places_xy: Tensor, channels: int) -> tuple[Tensor, Tensor]:
    """Cosines and sines, each (..., channels / 2). One unit is one cell, whatever the window."""
    angles = (places_xy[..., None] * frequencies(channels // 4, places_xy.device)).flatten(-2)
    return angles.cos(), angles.sin()
