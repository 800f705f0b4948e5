"""Data sets, metrics, reports, and adapters for the field's toolkits. Scoring imports no torch."""

DATASETS = ("lasot", "lasot-ext", "got10k", "trackingnet", "nfs", "otb", "folder")
