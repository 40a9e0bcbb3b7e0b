"""What Patchroom serves over HTTP. Only `listener` is imported at the start: the rest is slow to load."""
