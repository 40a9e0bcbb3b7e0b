"""Proof bundles, runbooks and the decision log."""
