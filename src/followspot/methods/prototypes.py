"""Mean features under a mask."""

import numpy as np

from followspot.geometry import Bitmap, Floats


def pool_prototypes(features_ggc: Floats, cells_gg: Bitmap) -> tuple[Floats, Floats]:
    """The mean feature inside the mask and outside it (SAMITE's equation 2); 0 for no cells."""
    regions = np.stack([cells_gg.ravel(), ~cells_gg.ravel()]).astype(np.float32)
    regions /= np.maximum(regions.sum(axis=1, keepdims=True), 1)
    foreground, background = np.einsum(
        "rn,nc->rc", regions, features_ggc.reshape(cells_gg.size, -1)
    )
    return foreground, background


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...c,...c->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-8)[..., None]
