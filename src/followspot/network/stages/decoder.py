"""Stage 3: features and a prompt to four candidate masks."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from followspot.network.stages.layers import StageModule, cell_places, linear


class Decoder(StageModule):
    def __init__(self, sam: Any) -> None:
        super().__init__()
        stock, prompts = sam.mask_decoder, sam.prompt_encoder
        self.transformer = stock.transformer
        outputs = [stock.obj_score_token, stock.iou_token, stock.mask_tokens]
        self.output_tokens = nn.Buffer(torch.cat([token.weight.detach() for token in outputs]))
        self.point_code = prompts.shared_embedding
        self.grid_code = sam.shared_image_embedding
        # Indexed by label + 1: padding, negative, positive, and a box's two corners.
        kinds = [prompts.not_a_point_embed.weight, prompts.point_embed.weight]
        self.label_code = nn.Buffer(torch.cat(kinds).detach())
        self.mask_code, self.no_mask = prompts.mask_embed, prompts.no_mask_embed
        self.no_memory = sam.no_memory_embedding
        self.first_upscale = _Upscale(stock.upscale_conv1)
        self.upscale_norm = stock.upscale_layer_norm
        self.second_upscale = _Upscale(stock.upscale_conv2)
        self.mask_heads = stock.output_hypernetworks_mlps
        self.quality_head = stock.iou_prediction_head
        self.presence_head = stock.pred_obj_score_head
        self.pointer_head = sam.object_pointer_proj

    def forward(
        self,
        features: Tensor,  # (b, g, g, 256)
        middle: Tensor,  # (b, 2g, 2g, 64)
        fine: Tensor,  # (b, 4g, 4g, 32)
        unconditioned: Tensor,  # (b,), 1 where the features did not pass memory attention
        points: Tensor,  # (b, k, 2), fractions of the window
        labels: Tensor,  # (b, k), -1 to 3
        mask: Tensor,  # (b, 4g, 4g), logits of a dense prompt
        has_mask: Tensor,  # (b,)
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Logits (b, 4, 4g, 4g), qualities (b, 4), presence (b, 1) and pointers (b, 4, 256)."""
        batch, cells = features.shape[:2]
        sparse = self.point_code(points).type_as(features) * (labels >= 0)[..., None]
        sparse = sparse + self.label_code[labels + 1]
        tokens = torch.cat([self.output_tokens.expand(batch, -1, -1), sparse], dim=1)
        dense = self.mask_code(mask[:, None]).permute(0, 2, 3, 1)
        dense = torch.where(has_mask[:, None, None, None], dense, self.no_mask.weight)
        features = features + dense + unconditioned[:, None, None, None] * self.no_memory
        centres = (cell_places(cells, features.device) + 0.5) / cells
        position = self.grid_code(centres).type_as(features).reshape(1, cells, cells, -1)
        tokens, features = self.transformer(
            point_embeddings=tokens[:, None],
            image_embeddings=features.permute(0, 3, 1, 2),
            image_positional_embeddings=position.permute(0, 3, 1, 2),
            attention_similarity=None,
        )
        tokens, norm = tokens[:, 0], self.upscale_norm
        grid = self.first_upscale(features.reshape(batch, cells, cells, -1)) + middle
        grid = F.gelu(F.layer_norm(grid, norm.normalized_shape, norm.weight, norm.bias, norm.eps))
        grid = F.gelu(self.second_upscale(grid) + fine)
        kernels = torch.stack([head(tokens[:, 2 + k]) for k, head in enumerate(self.mask_heads)], 1)
        logits = (kernels @ grid.flatten(1, 2).mT).reshape(batch, -1, 4 * cells, 4 * cells)
        quality, presence = self.quality_head(tokens[:, 1]), self.presence_head(tokens[:, 0])
        return logits, quality, presence, self.pointer_head(tokens[:, 2:6])


class _Upscale(nn.Module):
    """A 2 x 2 transposed convolution of stride 2, as a channels-last matrix product."""

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.spread = linear(stock.weight.permute(2, 3, 1, 0).flatten(0, 2), stock.bias.tile(4))

    def forward(self, grid: Tensor) -> Tensor:
        batch, side = grid.shape[:2]
        quarters = self.spread(grid).reshape(batch, side, side, 2, -1)
        return quarters.transpose(2, 3).reshape(batch, 2 * side, 2 * side, -1)
