"""Turning the marks that a person makes into the mask that they mean."""
