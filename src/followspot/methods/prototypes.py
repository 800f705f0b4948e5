"""Mean features under a mask."""

import cv2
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


def mean_feature(features_ggc: Floats, region: np.ndarray) -> Floats:
    """The unit mean feature over a region of 0s and 1s, on a grid of any fineness."""
    cells = len(features_ggc)
    share = cv2.resize(region.astype(np.float32), (cells, cells), interpolation=cv2.INTER_AREA)
    return unit(np.einsum("yx,yxc->c", share, features_ggc))


def lengths_of(vectors: Floats) -> Floats:
    """Never 0, so that they may be divided by."""
    return np.maximum(np.sqrt(np.einsum("...c,...c->...", vectors, vectors)), 1e-8)


def unit(vectors: Floats) -> Floats:
    return vectors / lengths_of(vectors)[..., None]
