"""Which mask to take and which memories to use. Nothing here knows weights, files or devices."""
