"""Stage 1: pixels to features at strides 16, 8 and 4."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from followspot.network.stages.folding import chained, linear

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class Encoder(nn.Module):
    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.hiera = sam.vision_encoder.backbone
        for block in self.hiera.blocks:  # three products cost less than splitting one's result
            parts = (each.chunk(3) for each in (block.attn.qkv.weight, block.attn.qkv.bias))
            block.qkv = nn.ModuleList(map(linear, *parts))
            del block.attn.qkv
        stride32, stride16, stride8, stride4 = sam.vision_encoder.neck.convs
        self.from_stride32, self.from_stride16 = chained(stride32), chained(stride16)
        # The neck widens the fine levels to 256 channels and the decoder at once narrows them.
        self.from_stride8 = chained(stride8, sam.mask_decoder.conv_s1)
        self.from_stride4 = chained(stride4, sam.mask_decoder.conv_s0)
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN)[:, None, None] * 255)
        self.deviation = nn.Buffer(torch.tensor(IMAGENET_DEVIATION)[:, None, None] * 255)

    def constants(self, cells: int) -> dict[str, Tensor]:
        """Inputs that depend only on the window's size."""
        side = 4 * cells
        background = F.interpolate(self.hiera.pos_embed, size=(side, side), mode="bicubic")
        repeats = side // self.hiera.pos_embed_window.shape[-1]
        position = background + self.hiera.pos_embed_window.tile(repeats, repeats)
        return {"position": position.permute(0, 2, 3, 1).contiguous()}

    def forward(self, pixels: Tensor, position: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """uint8 (b, s, s, 3) to (b, g, g, 256), (b, 2g, 2g, 64) and (b, 4g, 4g, 32)."""
        image = (pixels.permute(0, 3, 1, 2).type_as(self.mean) - self.mean) / self.deviation
        tokens = self.hiera.patch_embed(image) + position
        levels = []
        for index, block in enumerate(self.hiera.blocks):
            tokens = _hiera_block(block, tokens)
            if index in self.hiera.stage_ends:
                levels.append(tokens)
        top = self.from_stride32(levels[3])
        batch, half, _, channels = top.shape
        top = top[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
        coarse = self.from_stride16(levels[2]) + top.reshape(batch, 2 * half, 2 * half, channels)
        return coarse, self.from_stride8(levels[1]), self.from_stride4(levels[0])


def _hiera_block(block: Any, tokens: Tensor) -> Tensor:
    """transformers' block, without its discarded softmax or any projection of padding."""
    normed = block.layer_norm1(tokens)
    if block.query_stride:
        tokens = _pool(block.proj(normed))
    tokens = tokens + block.attn.proj(_window_attention(block, normed))
    return tokens + block.mlp(block.layer_norm2(tokens))


def _window_attention(block: Any, normed: Tensor) -> Tensor:
    batch, side, _, _ = normed.shape
    window, heads = block.window_size or side, block.attn.num_attention_heads
    padding = -side % window

    def project(weight: Tensor, bias: Tensor) -> Tensor:
        if not padding:
            return F.linear(normed, weight, bias)
        # SAM 2 pads with zeros before this projection, which leaves just its bias there.
        return F.pad(F.linear(normed, weight), (0, 0, 0, padding, 0, padding)) + bias

    count = (side + padding) // window

    def split(grid: Tensor, size: int) -> Tensor:  # to (b * windows, heads, size * size, width)
        grid = grid.reshape(batch * count, size, count, size, heads, -1)
        return grid.permute(0, 2, 4, 1, 3, 5).reshape(batch * count * count, heads, size * size, -1)

    query, key, value = (project(layer.weight, layer.bias) for layer in block.qkv)
    size = window
    if block.query_stride:
        query, size, side = _pool(query), window // 2, side // 2
    mixed = F.scaled_dot_product_attention(
        split(query, size), split(key, window), split(value, window)
    )
    mixed = mixed.reshape(batch * count, count, heads, size, size, -1).permute(0, 3, 1, 4, 2, 5)
    mixed = mixed.reshape(batch, count * size, count * size, -1)
    return mixed[:, :side, :side] if padding else mixed


def _pool(grid: Tensor) -> Tensor:
    """2 x 2 maximum, without leaving channels-last order."""
    batch, side, _, channels = grid.shape
    rows = torch.maximum(*grid.reshape(batch, side // 2, 2, side * channels).chunk(2, dim=2))
    return torch.maximum(*rows.reshape(batch, side // 2, side // 2, 2 * channels).chunk(2, dim=3))
