"""A team as a person writes it, and its compiler."""

from pathlib import Path

from pydantic import Field

from config.document import read_document
from config.graph import Graph, Member, Node, Route
from config.problem import Problem, did_you_mean
from config.team import TeamSettings
from config.value import Value

_SHIPPED = Path(__file__).parent / "templates"
_SUFFIX = ".team.yaml"


class Blueprint(Value):
    members: tuple[Member, ...] = Field(min_length=1)
    routes: dict[Member, tuple[Route, ...]] = {}
    turns: int = Field(10, ge=1, le=50)
    settings: TeamSettings = TeamSettings()


def load_template(name: str, relative_to: Path) -> Blueprint:
    shipped = {path.name.removesuffix(_SUFFIX): path for path in _SHIPPED.glob(f"*{_SUFFIX}")}
    path = shipped.get(name.lower()) or relative_to / Path(name).expanduser()
    if not path.is_file():
        hint = did_you_mean(name, shipped) or f" Name a file, or one of: {', '.join(shipped)}."
        raise Problem(f"There is no template {name}.{hint}")
    return read_document(path, Blueprint)


def compile_blueprint(blueprint: Blueprint) -> Graph:
    members = blueprint.members
    if len(set(members)) < len(members):
        raise Problem("The blueprint lists a member twice. Keep one, and use `routes` to come back to it.")
    if members[0] is not Member.LEAD:
        raise Problem("The blueprint's first member must be the lead, who fetches the repository.")
    if Member.REVIEWER in members:
        raise Problem("The reviewer works in runs of its own. Take it out of the blueprint's `members`.")
    named = {*blueprint.routes, *(route.to for routes in blueprint.routes.values() for route in routes)}
    if strangers := sorted(named - {*members, "end"}):
        raise Problem(f"The blueprint's routes name {strangers[0]}, who is not in `members`. Add it there.")
    defaults = [*(Route(to=member) for member in members[1:]), Route(to="end")]
    nodes = {
        member: Node(routes=(*blueprint.routes.get(member, ()), default), turns=blueprint.turns)
        for member, default in zip(members, defaults, strict=True)
    }
    return Graph(start=members[0], nodes=nodes).sealed()
