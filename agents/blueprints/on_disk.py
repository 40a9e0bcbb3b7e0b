"""Takes in what people edit in the home's blueprints folder."""

import asyncio
import os
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

from agents.blueprints import files, saving
from agents.blueprints.saving import Editor
from agents.engine.crew import Crew
from agents.messages.post import in_room, post
from agents.messages.teams import Trouble
from agents.teams.people import owners
from config.accounts import Account
from config.document import read_text
from config.home import Home
from config.problem import Problem, as_problem
from config.settings import Settings
from storage import chain, revisions, teams
from storage.database import Tx
from storage.teams import Team, TeamState

_LOOK_EVERY = 2

_Stamps = dict[str, set[tuple[str, int, int]]]


async def watch_blueprints(crew: Crew) -> None:
    """A file is read once it has stopped changing, so that half of a save isn't."""
    taken = seen = await asyncio.to_thread(_stamps, crew.home.blueprints)
    await _take_in_all(crew, None)
    while True:
        await asyncio.sleep(_LOOK_EVERY)
        before, seen = seen, await asyncio.to_thread(_stamps, crew.home.blueprints)
        if due := {name for name in {*seen, *taken} if seen.get(name) == before.get(name) != taken.get(name)}:
            taken = taken | {name: seen.get(name, set()) for name in due}
            taken = {name: stamps for name, stamps in taken.items() if stamps}
            await _take_in_all(crew, due)


def take_in(tx: Tx, home: Home, settings: Settings, team: Team) -> Team:
    """Also before any other save, which would else overwrite the edit. A missing file is written again."""
    if team.state is not TeamState.OPEN:
        return team
    editor = Editor(tx, home, settings, None, in_room(team.id, Account.ADMIN))
    edits: dict[Path, str] = {}
    for path in _differing(tx, home, team.id, team.name):
        try:
            edits |= {path: read_text(path, files.LARGEST_FILE)} if path.exists() else {}
        except Problem as problem:
            _refuse(editor, team, problem)
    for path, text in edits.items():
        if failure := tx.attempt(partial(_adopt, editor, team.id, path.name, text)):
            _refuse(editor, team, as_problem(failure))
    ours = files.contents(home, team.name, revisions.current(tx, team.id))
    with suppress(Problem):
        files.write({path: text for path, text in ours.items() if not path.exists()}, {})
    return teams.get(tx, team.id)


def _adopt(editor: Editor, id: int, name: str, text: str) -> None:
    team, cause = teams.get(editor.tx, id), f"edited {name} on disk"
    if files.suffix_for(name) == files.PAGE:
        saved = saving.customize(editor, team, name, text, cause)
    else:
        saved = saving.rewrite(editor, team, name, saving.filled_for(team, name, text), cause)
    if saved.changes:
        post(editor.tx, editor.reply_to, saved)


def _refuse(editor: Editor, team: Team, problem: Problem) -> None:
    number = revisions.current(editor.tx, team.id).number
    text = (
        f"The edit on disk is not in force. {problem} The team stays on revision {number}. Mend the file, "
        "or the next change from chat moves it aside as .bak."
    )
    marker = f"blueprint-{team.id}-{chain.digest([text])[:16]}"
    post(editor.tx, editor.reply_to, Trouble(people=owners(editor.tx), text=text), marker=marker)


async def _take_in_all(crew: Crew, names: set[str] | None) -> None:
    for name, id in (await crew.db.read(revisions.teams_with_one)).items():
        if names is None or name in names:
            differing = await crew.db.read(_differing, crew.home, id, name)
            if differing:
                await crew.db.write(_take_in_one, crew, id)


def _take_in_one(tx: Tx, crew: Crew, id: int) -> None:
    take_in(tx, crew.home, crew.settings, teams.get(tx, id))


def _differing(tx: Tx, home: Home, id: int, name: str) -> list[Path]:
    ours = files.contents(home, name, revisions.current(tx, id))
    return [path for path, text in ours.items() if not files.holds(path, text)]


def _stamps(folder: Path) -> _Stamps:
    stamps: _Stamps = defaultdict(set)
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            for suffix in (files.YAML, files.JSON, files.PAGE):
                if entry.name.endswith(suffix):
                    with suppress(OSError):
                        status = entry.stat()
                        stamps[entry.name.removesuffix(suffix)].add(
                            (suffix, status.st_ctime_ns, status.st_size)
                        )
    return dict(stamps)
