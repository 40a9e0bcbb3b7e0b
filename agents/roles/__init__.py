"""One file for each step that a team's graph can name."""
