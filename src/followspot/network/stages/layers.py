"""What the stages are built from: folded linear layers, position codes and attention."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TEMPERATURE = 10_000.0  # of the position codes
# On a CPU, scores for this many queries at a time keep the softmax near the cache.
QUERY_BLOCK = 256

Rotation = tuple[Tensor, Tensor]  # cosines and sines, (b, n, channels / 2)


class StageModule(nn.Module):
    """A stage. It is built from transformers' model, and folds layers that follow each other
    into one, which gives the same result with less work."""

    def constants(self, cells: int) -> dict[str, Tensor]:
        """Further inputs of `forward`, which depend only on the window's size."""
        return {}


def linear(weight: Tensor, bias: Tensor | None = None) -> nn.Linear:
    layer = nn.Linear(1, 1, bias=False, device="meta")  # in an export, a size may be unknown
    layer.out_features, layer.in_features = weight.shape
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


def rotate(vectors: Tensor, rotation: Rotation) -> Tensor:
    """Rotary position embedding of (b, n, channels): real parts first, then imaginary ones."""
    cos, sin = rotation
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.rotary_embedding(vectors, cos, sin, num_heads=1)
    pairs = vectors.unflatten(-1, (2, -1))
    turned = pairs * cos[..., None, :]
    turned[..., 0, :].addcmul_(pairs[..., 1, :], sin, value=-1)
    turned[..., 1, :].addcmul_(pairs[..., 0, :], sin)
    return turned.flatten(-2)


def attend_heads(query: Tensor, key: Tensor, value: Tensor, heads: int, is_long: bool) -> Tensor:
    """Unscaled attention on (windows, tokens, heads * width)."""
    if torch.onnx.is_in_onnx_export() and is_long:
        # ONNX's own Attention, below, is quicker on short windows but uses one thread a head.
        return torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            (query, key, value),
            {"num_heads": heads, "scale": 1.0},
            dtype=query.dtype,
            shape=query.shape,
            version=1,
        )
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.attention(
            query, key, value, q_num_heads=heads, kv_num_heads=heads, scale=1.0
        )[0]
    query, key, value = (
        each.unflatten(-1, (heads, -1)).transpose(1, 2) for each in (query, key, value)
    )
    return F.scaled_dot_product_attention(query, key, value, scale=1.0).transpose(1, 2).flatten(2)


def attend(query: Tensor, key: Tensor, value: Tensor, padding: Tensor | None = None) -> Tensor:
    """Unscaled attention with one head, on (b, tokens, width). Values may be narrower than keys."""
    if query.device.type == "cpu" and padding is None:
        return attend_in_blocks(query, key, value)
    allowed = None if padding is None else padding[:, None, None]
    query, key, value = (each[:, None] for each in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value, attn_mask=allowed, scale=1.0)[:, 0]


@torch.library.custom_op("followspot::attend_in_blocks", mutates_args=())
def attend_in_blocks(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """PyTorch's fused attention on a CPU needs values as wide as keys, and ours are narrower.

    It is a custom operator so that the export can replace it by a loop over any number of blocks.
    """
    blocks = query.split(QUERY_BLOCK, dim=1)
    return torch.cat([(block @ key.mT).softmax(dim=-1) @ value for block in blocks], dim=1)


@attend_in_blocks.register_fake
def _(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return query.new_empty(*query.shape[:2], value.shape[2])
