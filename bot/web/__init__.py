"""What Patchroom serves over HTTP. Importing the server is slow, so it is done only if one is needed."""
