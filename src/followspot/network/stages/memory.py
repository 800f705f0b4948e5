"""Stage 4: a window's features and its chosen mask to memory tokens."""

from typing import Any

from torch import Tensor, nn

from followspot.network.stages.folding import chained


class MemoryEncoder(nn.Module):
    def __init__(self, sam: Any) -> None:
        super().__init__()
        stock = sam.memory_encoder
        self.shrink = nn.Sequential(*stock.mask_downsampler.layers)
        self.from_mask = chained(stock.mask_downsampler.final_conv)
        self.from_features = chained(stock.feature_projection)
        self.fuse = stock.memory_fuser
        self.narrow = chained(stock.projection)
        self.occlusion = sam.occlusion_spatial_embedding_parameter

    def constants(self, cells: int) -> dict[str, Tensor]:
        return {}

    def forward(
        self,
        coarse: Tensor,  # (b, g, g, 256)
        mask: Tensor,  # (b, s, s), probabilities
        occluded: Tensor,  # (b,)
    ) -> tuple[Tensor]:
        """Tokens (b, n, 64)."""
        shrunk = self.shrink(mask[:, None] * 20 - 10).permute(0, 2, 3, 1)
        joined = self.from_features(coarse) + self.from_mask(shrunk)
        fused = self.fuse(joined.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        tokens = self.narrow(fused).flatten(1, 2) + occluded[:, None, None] * self.occlusion
        return (tokens.bfloat16().float(),)  # SAM 2 keeps its memories at this precision
