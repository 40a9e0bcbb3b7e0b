"""Reads a change as code, without running it."""
