"""GitHub. Importing this is cheap: githubkit loads with the first request, in a thread."""

from agents.forge.github.api import check_github

__all__ = ["check_github"]
