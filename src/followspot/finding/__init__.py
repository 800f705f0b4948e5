"""Objects from detections: their sources, and when one starts, is confirmed and ends."""
