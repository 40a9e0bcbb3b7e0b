"""The shell script that runs a gate with the probes armed."""

import re
import shlex

PART_ENDED = "::patchroom-part-ended::"

_TOKEN = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\$\{[^}]*\}|\\.|&&|\|\||[<>]&|.""", re.S)
_COMPOUND = frozenset({"||", ";", "&", "(", "{", "`", "\n", "#"})
# What follows one of these relies on it, so its failure still ends the gate.
_PREPARES = re.compile(r"(cd|pushd|export|source|set|umask|test|mkdir|cp|\.|\[+)\s|\w+=\S*$")


def parts_of(gate: str) -> list[str]:
    """The commands of `a && b`, so that a linter that was already red can't hide the tests behind it."""
    tokens = _TOKEN.findall(gate.strip())
    if not _COMPOUND.isdisjoint(tokens):
        return [gate.strip()]
    parts = [""]
    for token in tokens:
        if token == "&&":
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def gate_script(gate: str, probes: str, tree: str) -> str:
    parts = parts_of(gate)
    steps = []
    for index, part in enumerate(parts):
        # The subshell keeps an `exit` or `exec` from ending the script.
        prepares = index < len(parts) - 1 and _PREPARES.match(part)
        steps.append(
            f"{part} || {{ part_ended {index} 1; exit 1; }}; part_ended {index} 0"
            if prepares
            else f"( eval {shlex.quote(part)} ); part_ended {index} $?"
        )
    return "\n".join(
        [
            f"export PATCHROOM_PROBES={shlex.quote(probes)} PATCHROOM_TREE={shlex.quote(tree)}",
            '. "$PATCHROOM_PROBES/arm.sh"',
            *steps,
            'cd "$PATCHROOM_TREE" && list_written_files',
        ]
    )
