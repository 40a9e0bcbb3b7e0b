"""The demo's repository. A past commit broke its tests, and it has a second bug that no test covers."""

from pathlib import Path

from agents.workspace.git import git

UNCOVERED_BUG = (
    "split(1000, 3) gives [333, 333, 333], which loses a cent. The shares must add up to the total."
)

_MONEY = '''"""Money, in cents."""


def with_tax(cents, percent):
    return cents + (cents * percent + 50) // 100
'''
_SPLIT = '''"""Shares a bill."""


def split(cents, people):
    return [cents // people] * people
'''
_RECEIPT = '''"""Prints amounts."""


def show(cents):
    return f"${cents // 100}.{cents % 100:02d}"
'''
_TESTS = """import unittest

from till.money import with_tax
from till.split import split


class TillTest(unittest.TestCase):
    def test_tax_is_added(self):
        self.assertEqual(with_tax(1000, 20), 1200)

    def test_tax_rounds_to_the_nearest_cent(self):
        self.assertEqual(with_tax(999, 7), 1069)

    def test_an_even_bill_splits_evenly(self):
        self.assertEqual(split(900, 3), [300, 300, 300])
"""
_RECEIPT_TESTS = """import unittest

from till.receipt import show


class ReceiptTest(unittest.TestCase):
    def test_cents_have_two_digits(self):
        self.assertEqual(show(1205), "$12.05")
"""
_HISTORY = {
    "Add tax and bill splitting": {
        ".gitignore": "__pycache__/\n",
        "till/__init__.py": "",
        "till/money.py": _MONEY,
        "till/split.py": _SPLIT,
        "tests/__init__.py": "",
        "tests/test_till.py": _TESTS,
    },
    "Add a README": {"README.md": "# till\n\nSums for a shop's till.\n"},
    "Simplify the tax sum": {"till/money.py": _MONEY.replace("(cents * percent + 50)", "cents * percent")},
    "Print receipts": {"till/receipt.py": _RECEIPT, "tests/test_receipt.py": _RECEIPT_TESTS},
    "Say how to run the tests": {"CONTRIBUTING.md": "Run `python -m unittest`.\n"},
}


async def make_sample(folder: Path) -> None:
    folder.mkdir()
    await git(folder, "init", "--initial-branch=main")
    identity = ("-c", "user.name=Sample", "-c", "user.email=sample@example.org")
    for subject, files in _HISTORY.items():
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        await git(folder, "add", "--all")
        await git(folder, *identity, "commit", "--no-gpg-sign", "-m", subject)
