"""Stage 2: condition a window's features on the chosen memories."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from followspot.network.stages.layers import (
    Rotation,
    StageModule,
    attend,
    cell_places,
    chained,
    frequencies,
    linear,
    rotary_code,
    rotate,
    sine_code,
)

WIDTH = 256
MEMORY_WIDTH = 64
TOKENS_PER_POINTER = WIDTH // MEMORY_WIDTH


class MemoryAttention(StageModule):
    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Layer(layer) for layer in sam.memory_attention.layers)
        self.norm = sam.memory_attention.layer_norm
        self.temporal_rows = nn.Buffer(sam.memory_temporal_positional_encoding.detach().flatten(1))
        self.pointer_time = sam.temporal_positional_encoding_projection_layer

    def forward(
        self,
        coarse: Tensor,  # (b, g, g, 256)
        tokens: Tensor,  # (b, m, 64)
        places: Tensor,  # (b, m, 2), x and y in this window's cells
        rows: Tensor,  # (b, m), of the temporal embedding
        pointers: Tensor,  # (b, p, 256)
        pointer_ages: Tensor,  # (b, p), 1 at the oldest recent pointer
        padding: Tensor | None = None,  # (b, m + 4p), -inf where a batch was filled up, or 0
    ) -> tuple[Tensor]:
        batch, cells = coarse.shape[:2]
        place_code = sine_code(places, cells, MEMORY_WIDTH).type_as(tokens)
        token_keys = tokens + place_code + self.temporal_rows[rows]
        pointer_keys = pointers + self._age_code(pointer_ages).tile(TOKENS_PER_POINTER)
        pointers = pointers.reshape(batch, -1, MEMORY_WIDTH)
        keys = torch.cat([token_keys, pointer_keys.reshape(batch, -1, MEMORY_WIDTH)], dim=1)
        values = torch.cat([tokens, pointers], dim=1)
        # SAM 2 does not rotate object pointers. They get place (0, 0), whose angles are all zero.
        key_places = torch.cat([places, torch.zeros_like(pointers[..., :2])], dim=1)
        key_rotation = tuple(part.type_as(keys) for part in rotary_code(key_places, WIDTH))
        own_places = cell_places(cells, coarse.device)[None]
        rotation = tuple(part.type_as(keys) for part in rotary_code(own_places, WIDTH))
        features = coarse.flatten(1, 2) + 0.1 * sine_code(own_places, cells, WIDTH).type_as(coarse)
        for layer in self.layers:
            features = layer(features, rotation, keys, key_rotation, values, padding)
        return (self.norm(features).reshape(coarse.shape),)

    def _age_code(self, ages: Tensor) -> Tensor:
        rates = frequencies(WIDTH // 4, ages.device)[:, None].expand(-1, 2).flatten()
        angles = ages[..., None] * rates
        code = torch.cat([angles.sin(), angles.cos()], dim=-1)
        return self.pointer_time(code.type_as(self.temporal_rows))


class _Layer(nn.Module):
    def __init__(self, stock: Any) -> None:
        super().__init__()
        own, cross = stock.self_attn, stock.cross_attn_image
        self.norms = nn.ModuleList([stock.layer_norm1, stock.layer_norm2, stock.layer_norm3])
        self.own_query, self.own_key = _unpaired(own.q_proj, WIDTH**-0.5), _unpaired(own.k_proj)
        self.query, self.key = _unpaired(cross.q_proj, WIDTH**-0.5), _unpaired(cross.k_proj)
        # With one head, the value projection can follow attention, and so fold into the output's.
        self.own_output = chained(own.v_proj, own.o_proj)
        self.output = chained(cross.v_proj, cross.o_proj)
        self.widen, self.narrow = stock.linear1, stock.linear2

    def forward(
        self,
        features: Tensor,
        rotation: Rotation,
        keys: Tensor,
        key_rotation: Rotation,
        values: Tensor,
        padding: Tensor | None,
    ) -> Tensor:
        normed = self.norms[0](features)
        query = rotate(self.own_query(normed), rotation)
        key = rotate(self.own_key(normed), rotation)
        features = features + self.own_output(attend(query, key, normed))
        query = rotate(self.query(self.norms[1](features)), rotation)
        key = rotate(self.key(keys), key_rotation)
        features = features + self.output(attend(query, key, values, padding))
        return features + self.narrow(F.relu(self.widen(self.norms[2](features))))


def _unpaired(layer: nn.Linear, scale: float = 1.0) -> nn.Linear:
    """Even outputs first and odd ones after, so that a rotation reads two contiguous halves."""
    order = torch.arange(WIDTH).reshape(-1, 2).T.flatten()
    return linear(layer.weight[order] * scale, layer.bias[order] * scale)
