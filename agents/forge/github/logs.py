"""Cuts an Actions job's log to the step that failed."""

import re

from config.redaction import start_of

LONGEST_CUT = 6000
_LONGEST_LINE = 400
_BEFORE, _AFTER = 4, 8

_NOISE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;?]*[A-Za-z]")
_TROUBLE = re.compile(
    r"^E  |^not ok |\b(?:FAIL(?:ED|URES)?|ERROR|Traceback|panicked)\b"
    r"|(?:Error|Exception)\b:|\berror\b[:\[ ]|[✕✖●]"
)
_STEP, _ERROR = "##[group]Run ", "##[error]"


def cut_log(log: str) -> str:
    lines = [
        start_of(_NOISE.sub("", line[: 2 * _LONGEST_LINE]), _LONGEST_LINE).rstrip()
        for line in log.splitlines()
    ]
    errors = [at for at, line in enumerate(lines) if line.startswith(_ERROR)]
    # Annotations are errors too, even from a step that passed. The step that failed ends with its status.
    exits = [at for at in errors if "exit code" in lines[at]]
    end = exits[0] + 1 if exits else errors[-1] + 1 if errors else len(lines)
    command, step = [], lines[:end]
    if starts := [at for at, line in enumerate(step) if line.startswith(_STEP)]:
        command, step = ["$ " + step[starts[-1]].removeprefix(_STEP)], step[starts[-1] :]
        # The first group only repeats the script and lists the environment.
        step = step[step.index("##[endgroup]") + 1 if "##[endgroup]" in step else 1 :]
    output = [line.removeprefix(_ERROR).removeprefix("##[group]") for line in step if line != "##[endgroup]"]
    return "\n".join(command + _fit(output, LONGEST_CUT - _LONGEST_LINE)).strip()


def _fit(lines: list[str], room: int) -> list[str]:
    """The end, where runners sum up; then the first failures, which later ones often follow from."""
    backwards = range(len(lines) - 1, -1, -1)
    failures = (
        near
        for at, line in enumerate(lines)
        if _TROUBLE.search(line)
        for near in range(max(at - _BEFORE, 0), min(at + _AFTER, len(lines)))
    )
    kept: set[int] = set()
    used = 0
    for wanted, share in ((backwards, room // 3), (failures, room), (backwards, room)):
        for at in wanted:
            if at not in kept:
                if used + len(lines[at]) + 3 > share:
                    break
                used += len(lines[at]) + 3
                kept.add(at)
    return [lines[at] if at in kept else "…" for at in range(len(lines)) if at in kept or at + 1 in kept]
