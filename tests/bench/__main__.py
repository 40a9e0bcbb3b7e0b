"""Runs every benchmark, each in a process of its own, and prints one table.

    python -m tests.bench DATA_FOLDER [NAME ...] [--write]

`--write` puts the rows of those that ran into docs/performance.md.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.table import Row, markdown

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
HEAD = "| Benchmark | What | Figure | Target |\n|---|---|---|---|\n"
DATA = "DATA_FOLDER"
# Each with the arguments of each of its runs.
BENCHMARKS = {
    "chat_latency": [()],
    "beside_peers": [()],
    "crowd": [()],
    "thousand_runs": [()],
    "every_command": [()],
    "portfolio_speed": [()],
    "console_speed": [()],
    "mcp_speed": [()],
    "run_overhead": [("5", "0"), ("3", "2000")],
    "worker_scaling": [()],
    "gate_overhead": [(DATA,)],
    "tool_overhead": [()],
    "verdict_cost": [("1",)],
    "verdict_corpus": [(DATA,)],
    "record_speed": [()],
    "locate_fit": [(DATA,)],
    "locate_speed": [(DATA,)],
    "github_webhook": [()],
    "github_quota": [()],
    "github_review": [()],
    "real_bugs": [(DATA,)],
    "kills": [()],
    "soak": [()],
    "limits": [()],
    "dead_collector": [()],
    "backup_speed": [()],
}


def rows_of(name, arguments):
    with tempfile.TemporaryDirectory() as folder:
        rows, command = Path(folder, "rows"), [sys.executable, "-m", f"tests.bench.{name}", *arguments]
        subprocess.run(command, env=os.environ | {"BENCH_ROWS": str(rows)}, stdout=sys.stderr)
        if not rows.exists():
            return [Row("The benchmark failed", "see its output", "runs", False)]
        return [Row(**row) for row in json.loads(rows.read_text())]


def write(lines):
    before, _, rest = PAGE.read_text().partition(HEAD)
    table, gap, after = rest.partition("\n\n")
    kept = {
        name: [line for line in table.splitlines() if line.startswith(f"| `{name}` ")] for name in BENCHMARKS
    }
    merged = "\n".join(line for group in (kept | lines).values() for line in group)
    PAGE.write_text(before + HEAD + merged + gap + after)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is called {unknown.pop()}. There are: {', '.join(BENCHMARKS)}")
    lines, missed = {}, False
    for name in options.names or BENCHMARKS:
        runs = ([options.data if word == DATA else word for word in run] for run in BENCHMARKS[name])
        rows = [row for arguments in runs for row in rows_of(name, arguments)]
        lines[name] = [f"| `{name}` {markdown(row)}" for row in rows]
        missed |= any(row.met is False for row in rows)
        if options.write:
            write(lines)
    print(HEAD + "\n".join(line for group in lines.values() for line in group))
    return missed


if __name__ == "__main__":
    sys.exit(main())
