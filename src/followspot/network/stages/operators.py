"""Attention and rotation, for which PyTorch and ONNX Runtime each have a kernel of their own."""

import torch
from torch import Tensor
from torch.nn import functional as F

# On a CPU, scores for this many queries at a time keep the softmax near the cache.
QUERY_BLOCK = 256

Rotation = tuple[Tensor, Tensor]  # cosines and sines, (b, n, channels / 2)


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
        # The standard operator is quicker on short windows, but has only one thread for each head.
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
    """A CPU's fused kernels need values as wide as keys. This is an operator so that its export
    can be a loop, whatever the number of queries."""
    blocks = query.split(QUERY_BLOCK, dim=1)
    return torch.cat([(block @ key.mT).softmax(dim=-1) @ value for block in blocks], dim=1)


@attend_in_blocks.register_fake
def _(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return query.new_empty(*query.shape[:2], value.shape[2])
