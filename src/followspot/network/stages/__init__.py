"""The network's one definition, in PyTorch, over transformers' weights and stock layers.

Shapes use b for the batch, s for the window's side in pixels, g = s / 16 for its side in
cells, n = g * g, and m for memory tokens. Features are channels-last.
"""
