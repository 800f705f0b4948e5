"""Mark an object in one frame and get its box and mask in every frame."""

__version__ = "0.1.0"
