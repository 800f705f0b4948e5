"""Frames in and video out."""
