"""What a person asked for, and which results that shows on each frame. No files and no network."""
