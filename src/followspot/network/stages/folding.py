"""Linear layers rearranged once, at load time, to do the same sum with less work."""

from typing import Any

from torch import Tensor, nn


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = (nn.Parameter(each.detach().clone()) for each in (weight, bias))
    return layer


def chained(first: Any, *others: Any) -> nn.Linear:
    """One channels-last layer equal to linear layers or 1 x 1 convolutions applied in turn."""
    weight, bias = first.weight.flatten(1), first.bias
    for layer in others:
        outer = layer.weight.flatten(1)
        weight, bias = outer @ weight, outer @ bias + layer.bias
    return linear(weight, bias)
