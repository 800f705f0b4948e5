"""Followspot as a tracker inside other toolkits."""
