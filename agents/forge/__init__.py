"""Where a repository lives, and how a change gets there."""
