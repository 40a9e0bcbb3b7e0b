"""Commands that show and change a team's blueprint."""

import re

from agents.blueprints import saving
from agents.blueprints.on_disk import take_in
from agents.blueprints.picture import SendPicture
from agents.blueprints.saving import Editor
from agents.board import require_open
from agents.messages.blueprints import AwaitsUpload, Entry, History, Shown
from agents.messages.post import File
from agents.teams.people import visible_teams
from bot.commands.declaration import Call, Reply, Rest, command, declared
from bot.commands.invoke import invoke
from bot.commands.words import Words
from config.problem import Problem, did_you_mean
from storage import revisions, rooms, uploads
from storage.grants import Rank
from storage.teams import Team
from storage.uploads import PAIRED_WITHIN, Upload

_GROUP = "People and set-up"
_ACTIONS = ("edit", "history", "restore", "recompile")


def editing(call: Call, team: Team) -> tuple[Editor, Team]:
    """The team, with whatever was edited on disk a moment ago."""
    home, settings = call.installation.home, call.installation.settings
    return Editor(call.tx, home, settings, call.person, call.reply_to), take_in(call.tx, home, settings, team)


@command(_GROUP, Rank.MEMBER, reads=True)
def blueprint(call: Call, team: Team | None, action: Rest = "") -> Reply:
    """Shows who works after whom, with a picture, the blueprint and the compiled graph.

    ACTION is `edit`, `history`, `restore REVISION` or `recompile`. Each is also a command by itself.
    """
    words = Words(action)
    verb = words.take().lower() if words else "show"
    if verb in _ACTIONS:
        if call.by_tool and not declared(verb).tool:
            raise Problem(f"Only a person can change a blueprint. Send it in chat: !{verb}")
        return invoke(call, verb, f"{team.name if team else ''} {words.rest()}")
    visible = visible_teams(call.tx, call.person)
    if verb != "show":
        hint = did_you_mean(verb, [*_ACTIONS, *visible.values()]) or f" The actions: {', '.join(_ACTIONS)}."
        raise Problem(f"“{verb[:60]}” is neither a team nor an action.{hint}")
    if team is None:
        if not (name := words.peek() or (next(iter(visible.values())) if len(visible) == 1 else "")):
            raise Problem("Name a team: !blueprint TEAM. !teams lists them.")
        return invoke(call, "blueprint", name)
    require_open(team)
    _, team = editing(call, team)
    current = revisions.current(call.tx, team.id)
    (source, text), (page, markdown) = saving.shown(call.tx, team, current).items()
    SendPicture(reply_to=call.reply_to, graph=team.graph).send(call.tx, team)
    return (
        Shown(
            team=team.name,
            revision=current.number,
            customized=current.customized,
            graph=team.graph,
            files=(source, page),
        ),
        File(name=source, mime=f"application/{source.rpartition('.')[2]}", text=text),
        File(name=page, mime="text/markdown", text=markdown),
    )


@command(_GROUP, Rank.MAINTAINER)
def edit(call: Call, team: Team) -> Reply:
    """Saves a file that you upload as the team's blueprint, or as its compiled graph.

    Start from what `!blueprint` sends. Upload the `.team.yaml`, `.team.json` or `.md` with this command as
    its caption, or within ten minutes before or after it.
    """
    require_open(team)
    if not (room := rooms.room_of(call.tx, call.reply_to.place)):
        raise Problem("A file can only be uploaded in chat. Send !edit there.")
    asked = Upload(
        room=room, person=call.person, at=call.sent_at, team=team.id, reply_to=call.reply_to.model_dump()
    )
    return None if uploads.offer(call.tx, asked).file else AwaitsUpload(team=team.name, seconds=PAIRED_WITHIN)


@command(_GROUP, Rank.MEMBER, reads=True)
def history(call: Call, team: Team) -> Reply:
    """Lists the last 20 revisions of the team's blueprint."""
    kept = revisions.of_team(call.tx, team.id)
    entries = tuple(Entry(**revision.model_dump(include={*Entry.model_fields})) for revision in kept)
    return History(team=team.name, entries=entries)


@command(_GROUP, Rank.MAINTAINER)
def restore(call: Call, team: Team, revision: str) -> Reply:
    """Brings back a revision of the blueprint, with its graph, as a new revision."""
    if not (number := re.fullmatch(r"[#rR]?(\d{1,9})", revision)):
        raise Problem("Name the revision by its number, as in: !restore 3. !history lists them.")
    return saving.restore(*editing(call, team), int(number[1]))


@command(_GROUP, Rank.MAINTAINER)
def recompile(call: Call, team: Team) -> Reply:
    """Makes the graph and its `.md` again from the blueprint, which undoes direct edits of the graph."""
    return saving.recompile(*editing(call, team))
