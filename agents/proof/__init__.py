"""Decides by running it whether a change is proven."""
