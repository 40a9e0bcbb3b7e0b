"""Where there is no sandbox: runs a command, and ends all that it started once it exits or input closes.

Usage: supervise.py COMMAND...
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def end_descendants() -> None:
    """The children of each killed child become ours, daemons included, so this repeats until none is left."""
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)
            for file in Path("/proc").glob("[0-9]*/stat"):
                with suppress(OSError):
                    if int(file.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(file.parent.name), signal.SIGKILL)
            os.wait()


def kill_when_input_closes(command: subprocess.Popen[bytes]) -> None:
    os.read(0, 1)
    command.kill()


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    command = subprocess.Popen(
        sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True, close_fds=False
    )
    threading.Thread(target=kill_when_input_closes, args=(command,), daemon=True).start()
    code = command.wait()
    end_descendants()
    os._exit(code if code >= 0 else 128 - code)
