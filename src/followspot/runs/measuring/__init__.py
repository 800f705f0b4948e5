"""From a run's masks to paths, and from paths to the figures that a lab reports."""
