"""Ranks a repository's files for a report, with no model."""
