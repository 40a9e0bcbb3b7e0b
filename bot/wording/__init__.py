"""Turns typed messages into the text that people read."""
