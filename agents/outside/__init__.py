"""Agents that are not ours, and the tools that they get for a run."""
