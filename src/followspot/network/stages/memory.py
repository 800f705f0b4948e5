"""Stage 4: a window's features and its chosen mask to memory tokens."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from followspot.network.stages.layers import StageModule, chained, scaled


class MemoryEncoder(StageModule):
    def __init__(self, sam: Any) -> None:
        super().__init__()
        stock = sam.memory_encoder
        self.shrink = nn.Sequential(*stock.mask_downsampler.layers)
        self.from_mask = chained(stock.mask_downsampler.final_conv)
        self.from_features = chained(stock.feature_projection)
        *inner, last = stock.memory_fuser.layers
        self.fuse = nn.Sequential(*map(_FuserBlock, inner), _FuserBlock(last, stock.projection))
        self.occlusion = sam.occlusion_spatial_embedding_parameter

    def forward(
        self,
        coarse: Tensor,  # (b, g, g, 256)
        mask: Tensor,  # (b, s, s), probabilities
        occluded: Tensor,  # (b,)
    ) -> tuple[Tensor]:
        """Tokens (b, n, 64)."""
        shrunk = self.shrink(mask[:, None] * 20 - 10).permute(0, 2, 3, 1)
        joined = self.from_features(coarse) + self.from_mask(shrunk)
        tokens = self.fuse(joined).flatten(1, 2) + occluded[:, None, None] * self.occlusion
        return (tokens.bfloat16().float(),)  # SAM 2 keeps its memories at this precision


class _FuserBlock(nn.Module):
    """A channels-last ConvNeXt block, with any projection that follows folded into it."""

    def __init__(self, stock: Any, projection: Any = None) -> None:
        super().__init__()
        self.spread, self.norm = stock.depthwise_conv, stock.layer_norm
        self.widen, self.narrow = stock.pointwise_conv1, scaled(stock.pointwise_conv2, stock.scale)
        self.skip: nn.Module = nn.Identity()
        if projection is not None:
            self.narrow, self.skip = (
                chained(self.narrow, projection),
                scaled(projection, bias=False),
            )

    def forward(self, grid: Tensor) -> Tensor:
        normed = self.norm(self.spread(grid.permute(0, 3, 1, 2))).permute(0, 2, 3, 1)
        return self.skip(grid) + self.narrow(F.gelu(self.widen(normed)))
