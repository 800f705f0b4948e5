"""Finding by example: everything on a frame that looks like a marked object."""
