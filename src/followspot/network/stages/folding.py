"""Linear layers rearranged once, at load time, to do the same sum with less work."""

from typing import Any

import torch
from torch import Tensor, nn


def linear(weight: Tensor, bias: Tensor | None = None) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(weight.detach().contiguous().clone(), requires_grad=False)
    if bias is not None:
        layer.bias = nn.Parameter(bias.detach().clone(), requires_grad=False)
    return layer


def scaled(layer: Any, scale: float | Tensor = 1.0, bias: bool = True) -> nn.Linear:
    """A linear layer or 1 x 1 convolution with its outputs scaled, all alike or each on its own."""
    weight = layer.weight.flatten(1) * torch.as_tensor(scale)[..., None]
    return linear(weight, layer.bias * scale if bias else None)


def chained(first: Any, *others: Any) -> nn.Linear:
    """One channels-last layer equal to linear layers or 1 x 1 convolutions applied in turn."""
    weight, bias = first.weight.flatten(1), first.bias
    for layer in others:
        outer = layer.weight.flatten(1)
        weight, bias = outer @ weight, outer @ bias + (0 if layer.bias is None else layer.bias)
    return linear(weight, bias)
