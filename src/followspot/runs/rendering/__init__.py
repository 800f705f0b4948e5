"""Drawing a run: the overlay, other renderings and plots."""
