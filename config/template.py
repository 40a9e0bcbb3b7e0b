"""From a template, shipped or a person's own, to the text of one team's blueprint."""

import re
from pathlib import Path

from config.blueprint import LARGEST_BLUEPRINT, Compiled, read_blueprint
from config.document import Lines, read_text
from config.problem import Problem, did_you_mean
from config.rewriting import filled, with_value

_SHIPPED = Path(__file__).parent / "templates"
_SUFFIX = ".team.yaml"
_PLACEHOLDERS = ("TEAM_NAME", "REPO", "GATE")


def find_template(name: str, relative_to: Path) -> Path:
    shipped = {path.name.removesuffix(_SUFFIX): path for path in sorted(_SHIPPED.glob(f"*{_SUFFIX}"))}
    path = shipped.get(name.lower()) or relative_to / Path(name).expanduser()
    if not path.is_file():
        hint = did_you_mean(name, shipped) or f" Name a file, or one of: {', '.join(shipped)}."
        raise Problem(f"There is no template {name}.{hint}")
    return path


def read_template(path: Path) -> Compiled:
    """For no team in particular: each placeholder stands for itself."""
    themselves = {name: f"{{{{{name}}}}}" for name in _PLACEHOLDERS}
    return read_blueprint(filled(read_text(path, LARGEST_BLUEPRINT), themselves, Lines(str(path))), str(path))


def filled_in(text: str, name: str, team: str, repo: str, gate: str) -> str:
    """Text with none of our placeholders is left alone, whatever else it has between braces."""
    if not re.search(rf"\{{\{{ *({'|'.join(_PLACEHOLDERS)}) *\}}\}}", text, re.IGNORECASE):
        return text
    return filled(text, dict(zip(_PLACEHOLDERS, (team, repo, gate), strict=True)), Lines(name))


def from_template(path: Path, team: str, repo: str, gate: str) -> str:
    """A gate that is given outranks the template's, unless the template builds its own from it."""
    name = str(path)
    blueprint, _, _, lines = read_template(path)
    text = filled_in(read_text(path, LARGEST_BLUEPRINT), name, team, repo, gate)
    builds_on_it = "{{GATE}}" in blueprint.gate
    if builds_on_it and blueprint.gate != "{{GATE}}" and not gate:
        raise lines.problem(("gate",), 'this adds to {{GATE}}, and none was given. Add gate="…" to !spinup.')
    if gate and not builds_on_it:
        text = with_value(text, ("gate",), gate, name)
    # Another team's blueprint serves as a template too.
    for key, value in (("name", team), ("repo", repo)):
        if getattr(blueprint, key):
            text = with_value(text, (key,), value, name)
    return text
