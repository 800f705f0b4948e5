"""The encoder's inputs that depend only on the window's size. They need no PyTorch.

The encoder cuts the picture into tiles of 32 pixels, row by row, and holds each tile's tokens in
Z order. Hiera's windows at strides 4 and 8 are then whole tiles, and each 2 x 2 pooling is over
four tokens in a row, so neither moves any data. Larger windows are gathered by tables of indices.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from followspot.geometry import Floats

TILE = 32  # pixels
STRIDES = (4, 8, 16, 32)  # of Hiera's four levels

Indices = NDArray[np.int64]


def encoder_constants(
    side: int, background: Floats, tile_position: Floats, windows: Sequence[int]
) -> dict[str, np.ndarray]:
    """From Hiera's two position embeddings, each (1, channels, h, w), and its window sizes."""
    tiles = side // TILE
    grids = {stride: token_grid(tiles, TILE // stride) for stride in STRIDES}
    size = grids[4].shape
    position = np.stack([cv2.resize(c, size, interpolation=cv2.INTER_CUBIC) for c in background[0]])
    position += np.tile(tile_position[0], (tiles, tiles))
    order = _inverse(grids[4], tiles)
    constants = {"position": position.reshape(len(position), -1).T[None, order], "order": order}
    constants |= {f"grid{stride}": grids[stride] for stride in STRIDES[:3]}
    for stride, window in zip(STRIDES[2:], windows[2:], strict=True):
        grid = grids[stride]
        queries = _windows(grid, min(window, len(grid)))  # padding needs no queries
        constants[f"keys{stride}"] = _windows(grid, window)
        constants[f"queries{stride}"] = queries
        constants[f"slots{stride}"] = _inverse(queries, tiles, grid.size)
    return {name: np.ascontiguousarray(array) for name, array in constants.items()}


def token_grid(tiles: int, per_tile: int) -> Indices:
    """The index of the token at each place in the picture."""
    grid = np.arange(tiles * tiles, dtype=np.int64).reshape(tiles, tiles)
    while len(grid) < tiles * per_tile:
        grid = 4 * grid.repeat(2, axis=0).repeat(2, axis=1) + np.tile([[0, 1], [2, 3]], grid.shape)
    return grid


def _windows(grid: Indices, window: int) -> Indices:
    """(windows, tokens of each), padded as in SAM 2. The index after the last means padding."""
    padded = np.pad(grid, (0, -len(grid) % window), constant_values=grid.size)
    count = len(padded) // window
    return padded.reshape(count, window, count, window).swapaxes(1, 2).reshape(count * count, -1)


def _inverse(table: Indices, tiles: int, tokens: int | None = None) -> Indices:
    """(tiles * tiles, tokens of each): where each token is in the flattened table."""
    return table.argsort(axis=None)[:tokens].reshape(tiles * tiles, -1)
