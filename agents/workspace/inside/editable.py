"""Reinstalls as editable whatever set-up copied out of the tree, since tests of a copy prove nothing."""

import json
import os
import subprocess
from pathlib import Path
from urllib.parse import unquote

if __name__ == "__main__":
    tree = Path.cwd()
    for venv in (Path(os.environ["VIRTUAL_ENV"]), *(file.parent for file in tree.glob("*/pyvenv.cfg"))):
        for record in list(venv.glob("lib/*/site-packages/*.dist-info/direct_url.json")):
            origin = json.loads(record.read_bytes())
            folder = Path(unquote(origin["url"].removeprefix("file://")))
            if (
                "dir_info" in origin
                and not origin["dir_info"].get("editable")
                and folder.is_relative_to(tree)
            ):
                install = ["uv", "pip", "install", "--no-deps", "--reinstall", "--python", str(venv)]
                subprocess.run([*install, "--editable", str(folder)], check=True)
