"""Walks each run through its team's graph, one transaction a step."""
