"""The accounts that serve all teams."""

from enum import StrEnum


class Account(StrEnum):
    ADMIN = "admin"
    MANAGER = "manager"
    LEAD = "lead"
    LOCATOR = "locator"
    FIXER = "fixer"
    VERIFIER = "verifier"
    ARCHIVIST = "archivist"
    REVIEWER = "reviewer"
