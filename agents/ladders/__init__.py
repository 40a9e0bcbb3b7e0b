"""The fixer's two ladders: a wider search on one tier, and a stronger tier."""
