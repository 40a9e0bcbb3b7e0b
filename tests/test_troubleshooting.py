import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def wordings():
    """Every string of the product, with `…` for what is filled in."""
    for package in ("agents", "bot", "config", "storage"):
        for file in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.JoinedStr):
                    yield "".join(p.value if isinstance(p, ast.Constant) else "…" for p in node.values)
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value.replace("{}", "…")


def test_each_message_that_the_page_quotes_is_in_the_source():
    quoted = re.findall(r"^\| `(.+?)`", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    source = "\n".join(wordings())
    assert len(quoted) > 40
    assert [text for text in quoted if text not in source] == []
