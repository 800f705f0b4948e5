"""A run folder's files: what each holds, and how it is read and safely written."""
