"""What a benchmark returns, and how it is printed."""

import json
import os
import statistics
import sys
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    what: str
    figure: str
    target: str = ""
    # None where there is no target.
    met: bool | None = None


def at_most(what, value, limit, unit="", digits=2):
    return Row(what, f"{value:,.{digits}f}{unit}", f"≤ {limit:,}{unit}", value <= limit)


def at_least(what, value, limit, unit="", digits=2):
    return Row(what, f"{value:,.{digits}f}{unit}", f"≥ {limit:,}{unit}", value >= limit)


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def markdown(row):
    return f"| {row.what} | {row.figure} | {row.target}{' **missed**' if row.met is False else ''} |"


def show(rows):
    """Ends the program, with 1 if a target is missed. `BENCH_ROWS` names a file that gets the rows too."""
    print("| What | Figure | Target |", "|---|---|---|", *map(markdown, rows), sep="\n")
    if path := os.environ.get("BENCH_ROWS"):
        Path(path).write_text(json.dumps([asdict(row) for row in rows]))
    sys.exit(any(row.met is False for row in rows))
