"""Released source archives as git repositories, for the benchmarks.

Usage: python -m tests.bench.real_bugs_data DATA_FOLDER TARGET_FOLDER
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.repos import make_repo


def load_bugs(data):
    """Each has `package`, `version`, `report`, `faulty_file` and `check`."""
    return json.loads(Path(data, "real-bugs.json").read_text())


def release_repo(package, version, folder):
    """The release as FOLDER/PACKAGE-VERSION: one commit on `main`, no tags. One that is there is reused."""
    target = Path(folder, f"{package}-{version}").resolve()
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as work:
            unearth = [sys.executable, "-m", "unearth", "--no-binary", "--download", work]
            subprocess.run([*unearth, f"{package}=={version}"], check=True, stdout=subprocess.DEVNULL)
            (archive,) = Path(work).iterdir()
            with tarfile.open(archive) as files:
                files.extractall(Path(work, "unpacked"), filter="data")
            (top,) = Path(work, "unpacked").iterdir()
            make_repo(top, {}).rename(target)
    return target


if __name__ == "__main__":
    for bug in load_bugs(sys.argv[1]):
        print(release_repo(bug["package"], bug["version"], sys.argv[2]))
