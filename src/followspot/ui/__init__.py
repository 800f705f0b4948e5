"""The local page: a FastAPI app over a `Job`, and the plain files in `static/` that it serves."""
