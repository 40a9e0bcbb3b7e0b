"""Makes heavy work give way to the chat, which shares the machine's processors with it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

_NICENESS = 10


def give_way() -> None:
    """For a process that leads a session of its own. What it starts gives way too, within that session."""
    os.nice(_NICENESS)
    # Outside a cgroup Linux shares the processors out by session first, and only then by niceness.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


def own_group() -> dict[str, Any]:
    """How to start a command. Our session is left only if it has a terminal, which the command could use."""
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return {"process_group": 0}
    return {"start_new_session": True}
