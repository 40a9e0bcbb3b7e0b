"""Keeps each team's blueprint: its revisions, its files and its picture."""
