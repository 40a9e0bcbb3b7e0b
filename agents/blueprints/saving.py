"""Every way in which a team's blueprint changes. Each ends in `_save`, and a refusal changes nothing."""

from dataclasses import dataclass

from agents import board
from agents.blueprints import files, guard
from agents.messages.blueprints import Saved
from agents.messages.post import Address
from agents.teams.pausing import wake_withheld
from agents.teams.survey import Survey
from config.blueprint import LARGEST_BLUEPRINT, Blueprint, Compiled, place_of, read_blueprint
from config.build import Build
from config.document import Lines
from config.graph import Graph
from config.graph_page import page_of, read_page, redrawn
from config.home import Home
from config.problem import Problem
from config.redaction import REDACTED
from config.rewriting import with_scalars
from config.settings import Settings
from config.team import BUDGET_KEYS
from config.template import filled_in
from storage import errands, evidence, revisions, runs, teams
from storage.database import Tx, now
from storage.revisions import Revision
from storage.teams import Team

HIDDEN = "(hidden)"
GATE_KEYS = {*Build.model_fields, "base"}


@dataclass(frozen=True)
class Editor:
    tx: Tx
    home: Home
    settings: Settings
    # None for an edit on disk. Whoever can make one can edit patchroom.yaml too, so it has every right.
    person: str | None
    reply_to: Address


def shown(tx: Tx, team: Team, revision: Revision) -> dict[str, str]:
    """The two files for chat, by name. The values in `env` may be passwords."""
    name, env = team.name + revision.suffix, dict.fromkeys(team.settings.env, HIDDEN)
    text = with_scalars(revision.text, place_of("env"), env)
    return {name: tx.redactor.text(text), team.name + files.PAGE: tx.redactor.text(revision.page)}


def upload(editor: Editor, team: Team, name: str, text: str) -> Saved:
    suffix = files.suffix_for(name)
    assert suffix, "only such files are fetched"
    if REDACTED in text:
        line = text.partition(REDACTED)[0].count("\n") + 1
        raise Lines(name).at(line, f"{REDACTED} stands for a secret. Take it out, and use !set env for one.")
    if suffix == files.PAGE:
        return customize(editor, team, name, text, f"uploaded {name}")
    _require_short(text)
    text, env = filled_for(team, name, text), team.settings.env
    compiled = read_blueprint(text, name)
    guard.require_same_connection(team.models, compiled)
    hidden = [variable for variable, value in compiled.blueprint.policy.env.items() if value == HIDDEN]
    if unknown := [variable for variable in hidden if variable not in env]:
        sentence = f"the team has no hidden value for {unknown[0]}. Write it out."
        raise compiled.lines.problem((*place_of("env"), unknown[0]), sentence)
    if hidden:
        text = with_scalars(text, place_of("env"), {variable: env[variable] for variable in hidden})
        # An anchor could have carried a hidden value to another key.
        if read_blueprint(text, name).blueprint != _with_env(compiled.blueprint, hidden, env):
            raise compiled.lines.problem(
                place_of("env"), f"{HIDDEN} can't be shared by & and *. Write it out."
            )
    return rewrite(editor, team, name, text, f"uploaded {name}", suffix)


def filled_for(team: Team, name: str, text: str) -> str:
    """So that a template can take the place of a team's blueprint."""
    return filled_in(text, name, team.name, team.source, team.settings.gate)


def _with_env(blueprint: Blueprint, variables: list[str], values: dict[str, str]) -> Blueprint:
    env = blueprint.policy.env | {variable: values[variable] for variable in variables}
    return blueprint.but(policy=blueprint.policy.but(env=env))


def _require_short(text: str) -> None:
    if len(text.encode()) > LARGEST_BLUEPRINT:
        raise Problem(
            f"A blueprint can have {LARGEST_BLUEPRINT:,} bytes. Shorten its instructions or values."
        )


def rewrite(editor: Editor, team: Team, name: str | None, text: str, cause: str, suffix: str = "") -> Saved:
    """A customized graph stays. `name` is that of the file that the person sees, if there is one."""
    current = revisions.current(editor.tx, team.id)
    _require_short(text)
    compiled = read_blueprint(text, name or team.name + current.suffix)
    graph = team.graph if current.customized else compiled.graph
    draft = current.but(text=text, suffix=suffix or current.suffix, cause=cause)
    draft = draft if current.customized else draft.but(page=page_of(graph, team.name))
    return _save(editor, team, draft, compiled, graph, cite=bool(name))


def customize(editor: Editor, team: Team, name: str, page: str, cause: str) -> Saved:
    current, graph = revisions.current(editor.tx, team.id), read_page(page, name)
    edited = current.customized or graph != team.graph
    draft = current.but(page=redrawn(page, graph), customized=True) if edited else current
    return _save(editor, team, draft.but(cause=cause), _compiled(team, draft), graph)


def recompile(editor: Editor, team: Team) -> Saved:
    current = revisions.current(editor.tx, team.id)
    compiled = _compiled(team, current)
    draft = current.but(page=page_of(compiled.graph, team.name), customized=False, cause="recompiled")
    return _save(editor, team, draft, compiled, compiled.graph)


def restore(editor: Editor, team: Team, number: int) -> Saved:
    kept = revisions.of_team(editor.tx, team.id)
    if not (old := next((revision for revision in kept if revision.number == number), None)):
        raise Problem(
            f"{team.name} has revisions {kept[-1].number} to {kept[0].number}. !history lists them."
        )
    graph = read_page(old.page, f"Revision {number}")
    return _save(editor, team, old.but(cause=f"restored revision {number}"), _compiled(team, old), graph)


def _compiled(team: Team, revision: Revision) -> Compiled:
    return read_blueprint(revision.text, team.name + revision.suffix)


def _save(
    editor: Editor, team: Team, draft: Revision, compiled: Compiled, graph: Graph, cite: bool = False
) -> Saved:
    """The files are written last and the caller then commits, so no run sees what isn't on disk."""
    tx, blueprint, lines = editor.tx, compiled.blueprint, compiled.lines if cite else None
    board.require_open(team)
    for key, written, ours in (("name", blueprint.name, team.name), ("repo", blueprint.repo, team.source)):
        if written not in ("", ours):
            sentence = (
                f"this team's {key} is {ours}, which only !spinup sets. Write that, or remove the line."
            )
            raise compiled.lines.problem((key,), sentence)
    after = team.but(graph=graph, choices=blueprint.choices, models=blueprint.models)
    current = revisions.current(tx, team.id)
    if editor.person:
        guard.require_rights(tx, team, after, editor.person, lines)
        guard.require_right_to_reshape(tx, team, team.graph, graph, editor.person)
        if current.customized:
            # The next `recompile` would put it in force.
            dormant = _compiled(team, current).graph
            guard.require_right_to_reshape(tx, team, dormant, compiled.graph, editor.person)
    guard.require_workable(team.settings, after, editor.settings, lines)
    keys = guard.changed_settings(team.settings, after.settings)
    if changes := (*keys, *_other_changes(team, after, current, draft, bool(keys))):
        author = editor.person or "disk"
        draft = revisions.append(
            tx, draft.but(number=current.number + 1, at=now(), author=author, changes=changes)
        )
        _take_effect(editor, after, draft, keys)
    old, new = (files.contents(editor.home, team.name, revision) for revision in (current, draft))
    # The other file may hold an edit of its own, which is taken or refused separately.
    untouched = () if editor.person else [path for path in new if new[path] == old.get(path)]
    files.write(
        *({path: text for path, text in both.items() if path not in untouched} for both in (new, old))
    )
    return Saved(
        team=team.name,
        revision=draft.number,
        cause=draft.cause,
        changes=changes,
        customized=draft.customized,
        live_runs=runs.count_live(tx, team.id),
        trying_gate=bool(GATE_KEYS.intersection(keys)),
    )


def _other_changes(team: Team, after: Team, current: Revision, draft: Revision, settings: bool) -> list[str]:
    changes = [key for key, value in team.models if value != getattr(after.models, key)]
    changes += ["graph"] * (team.graph != after.graph)
    written = [(r.text, r.page, r.suffix, r.customized) for r in (current, draft)]
    return changes or ["text"] * (written[0] != written[1] and not settings)


def _take_effect(editor: Editor, after: Team, revision: Revision, keys: list[str]) -> None:
    tx, author = editor.tx, revision.author
    team = teams.update(tx, after.id, graph=after.graph, choices=after.choices, models=after.models)
    saved = revision.model_dump(include={"number", "cause", "changes", "customized"}, mode="json")
    evidence.for_team(tx, team.id, author, "blueprint", saved | {"graph": team.graph.revision})
    for key in keys:
        evidence.for_team(tx, team.id, author, "setting", {"key": key, "value": team.settings.shown()[key]})
    if BUDGET_KEYS.intersection(keys):
        wake_withheld(tx, team.id)
    if "base" in keys:
        teams.update(tx, team.id, survey=None)
    if GATE_KEYS.intersection(keys):
        try_gate(editor, team)


def try_gate(editor: Editor, team: Team) -> None:
    errands.drop(editor.tx, team.id, Survey.__name__)
    Survey(reply_to=editor.reply_to, person=editor.person or team.created_by).send(editor.tx, team)
