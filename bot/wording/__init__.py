"""Turns typed messages into the text that people read."""

from bot.wording import approvals, boards, github, guide, people, records, runs, spending, teams  # noqa: F401
