"""A job over a source: what to track, the run folder, and what is made from it."""
