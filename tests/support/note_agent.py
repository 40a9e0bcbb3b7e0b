"""A small ACP agent that a soak can afford to kill. It asks its model once, then writes a note."""

import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import Request, urlopen


def note_number(task):
    """A task also quotes the runbooks of earlier notes."""
    return max(map(int, re.findall(r"Add note (\d+)", task)))


def note_files(number):
    test = f"""import unittest

import note_{number}


class Test(unittest.TestCase):
    def test_note(self):
        self.assertTrue(note_{number}.text().startswith("Note"))
"""
    return {f"note_{number}.py": f'def text():\n    return "Note {number}"\n', f"test_note_{number}.py": test}


def _work(task):
    key = {"x-api-key": os.environ["OPENAI_API_KEY"]}
    for _ in range(8):
        with suppress(OSError):
            urlopen(Request(f"{os.environ['RELAY']}/responses", b'{"input": []}', key), timeout=60).read()
            break
        time.sleep(0.2)
    time.sleep(1)
    for name, text in note_files(note_number(task)).items():
        Path(name).write_text(text)


if __name__ == "__main__":
    for asked in map(json.loads, sys.stdin):
        if asked["method"] == "session/prompt":
            _work(asked["params"]["prompt"][0]["text"])
        if "id" in asked:
            result = {"protocolVersion": 1, "sessionId": "only", "stopReason": "end_turn"}
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
