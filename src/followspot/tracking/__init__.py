"""The tracker: bounded state per object, where to look, and the loop over the network."""
