"""Stage 1: pixels to features at strides 16, 8 and 4.

Tokens are (b, tiles, tokens of each, channels), in the order that ../tiles.py describes.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from followspot.network.base import STRIDE
from followspot.network.stages.layers import StageModule, attend_heads, chained, linear, scaled
from followspot.network.tiles import STRIDES, encoder_constants

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class Encoder(StageModule):
    def __init__(self, sam: Any) -> None:
        super().__init__()
        hiera = sam.vision_encoder.backbone
        self.patches = hiera.patch_embed
        self.embeddings = (hiera.pos_embed, hiera.pos_embed_window)
        self.windows = hiera.config.window_size_per_stage
        self.blocks, stride = nn.ModuleList(), STRIDES[0]
        for stock in hiera.blocks:
            self.blocks.append(block := _Block(stock, stride))
            stride = block.stride_out
        stride32, stride16, stride8, stride4 = sam.vision_encoder.neck.convs
        self.from_stride16 = chained(stride16)
        # Only the neck reads the last block's output, so its projection is folded into that block.
        block.narrow, block.skip = chained(block.narrow, stride32), scaled(stride32, bias=False)
        # The neck widens the fine levels to 256 channels and the decoder at once narrows them.
        self.from_stride8 = chained(stride8, sam.mask_decoder.conv_s1)
        self.from_stride4 = chained(stride4, sam.mask_decoder.conv_s0)
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN)[:, None, None] * 255)
        self.deviation = nn.Buffer(torch.tensor(IMAGENET_DEVIATION)[:, None, None] * 255)

    def constants(self, cells: int) -> dict[str, Tensor]:
        background, tile_position = (each.detach().numpy() for each in self.embeddings)
        arrays = encoder_constants(cells * STRIDE, background, tile_position, self.windows)
        return {name: torch.from_numpy(each).to(self.mean.device) for name, each in arrays.items()}

    def forward(
        self, pixels: Tensor, position: Tensor, order: Tensor, **tables: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """uint8 (b, s, s, 3) to (b, g, g, 256), (b, 2g, 2g, 64) and (b, 4g, 4g, 32)."""
        image = (pixels.permute(0, 3, 1, 2).type_as(self.mean) - self.mean) / self.deviation
        tokens = _gather(self.patches(image), order) + position
        levels: dict[Any, Tensor] = {}
        for block in self.blocks:
            tokens = levels[block.stride_out] = block(tokens, tables)
        return (
            _gather(self.from_stride16(levels[16]) + levels[32], tables["grid16"]),
            _gather(self.from_stride8(levels[8]), tables["grid8"]),
            _gather(self.from_stride4(levels[4]), tables["grid4"]),
        )


class _Block(nn.Module):
    """transformers' block, with its projections folded so that fewer of them are left."""

    def __init__(self, stock: Any, stride: int) -> None:
        super().__init__()
        self.pools, self.is_global = bool(stock.query_stride), not stock.window_size
        self.stride_in, self.stride_out = stride, stride * (1 + self.pools)
        self.heads = stock.attn.num_attention_heads
        self.norms = nn.ModuleList([stock.layer_norm1, stock.layer_norm2])
        self.shortcut = stock.proj if self.pools else None
        self.widen, self.narrow = stock.mlp.proj_in, stock.mlp.proj_out
        self.skip: nn.Module = nn.Identity()
        parts = (each.chunk(3) for each in (stock.attn.qkv.weight, stock.attn.qkv.bias))
        query, key, value = map(linear, *parts)
        width = query.out_features // self.heads
        self.query: nn.Module = scaled(query, width**-0.5)
        self.pooled_query: nn.Module = nn.Identity()
        # The keys' bias cancels in the softmax, and the values' bias moves to `output`. With no
        # biases, the keys and values of a window's padding are simply zeros.
        self.key: nn.Module = scaled(key, bias=False)
        self.value: nn.Module = scaled(value, bias=False)
        mixing = torch.eye(query.out_features)
        self.shares_keys = key.in_features <= width
        if self.shares_keys:
            # A head is as wide as a token, so the tokens can serve as keys and values as they are:
            # the key projection moves to the queries, and the value projection to `output`.
            to_keys = linear(torch.block_diag(*key.weight.split(width)).T)
            mixing = torch.block_diag(*value.weight.split(width))
            self.key = self.value = nn.Identity()
            if self.pools:
                self.pooled_query = to_keys
            else:
                self.query = chained(self.query, to_keys)
        self.output = chained(linear(mixing, value.bias), stock.attn.proj)

    def forward(self, tokens: Tensor, tables: dict[str, Tensor]) -> Tensor:
        normed = self.norms[0](tokens)
        query = self.query(normed)
        if self.shortcut is not None:
            tokens, query = _pool(self.shortcut(normed)), self.pooled_query(_pool(query))
        tokens = tokens + self.output(self._attend(query, normed, tables))
        return self.skip(tokens) + self.narrow(F.gelu(self.widen(self.norms[1](tokens))))

    def _attend(self, query: Tensor, normed: Tensor, tables: dict[str, Tensor]) -> Tensor:
        key, value = self.key(normed), self.value(normed)
        if self.is_global or self.stride_in in STRIDES[:2]:  # one window, or one for each tile
            axis = int(self.is_global)
            grouped = (each.flatten(axis, axis + 1) for each in (query, key, value))
            return self._attend_within(*grouped).reshape(query.shape)
        keys = tables[f"keys{self.stride_in}"]
        queries, slots = (tables[f"{name}{self.stride_out}"] for name in ("queries", "slots"))
        mixed = self._attend_within(
            _windowed(query, queries), _windowed(key, keys), _windowed(value, keys)
        )
        return _gather(mixed.reshape(len(query), -1, query.shape[-1]), slots)

    def _attend_within(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if not self.shares_keys:
            return attend_heads(query, key, value, self.heads, self.is_global)
        # All heads share the keys, so their queries run as one head with more queries.
        query = query.unflatten(2, (self.heads, -1)).flatten(1, 2)
        return attend_heads(query, key, value, 1, self.is_global)


def _gather(tokens: Tensor, indices: Tensor) -> Tensor:
    """(b, ..., channels) to (b, *indices.shape, channels)."""
    picked = tokens.flatten(1, -2).index_select(1, indices.flatten())
    return picked.reshape(len(tokens), *indices.shape, tokens.shape[-1])


def _windowed(tokens: Tensor, table: Tensor) -> Tensor:
    """(b * windows, tokens of each, channels), padded with zeros."""
    return _gather(F.pad(tokens.flatten(1, 2), (0, 0, 0, 1)), table).flatten(0, 1)


def _pool(tokens: Tensor) -> Tensor:
    """2 x 2 maximum."""
    return tokens.unflatten(2, (-1, 4)).amax(dim=3)
