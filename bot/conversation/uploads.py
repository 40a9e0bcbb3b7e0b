"""Files that people upload for `!edit`. Nothing is downloaded until someone with the right asks for it."""

import asyncio
import re
from functools import partial

from agents.blueprints import files, saving
from agents.blueprints.on_disk import take_in
from agents.messages.blueprints import UploadNoticed
from agents.messages.post import Address, Message, post
from agents.messages.rooms import Notice
from agents.teams import people
from bot.commands.declaration import Installation
from bot.commands.words import split_command
from bot.conversation import speech
from bot.matrix.chat import Chat
from bot.matrix.events import Said, SharedFile
from config.document import decoded
from config.problem import Problem, Transient, as_problem
from storage import rooms, teams, uploads
from storage.database import Database, Tx
from storage.grants import Rank
from storage.uploads import Upload


def heard(tx: Tx, installation: Installation, event: Said, file: SharedFile) -> None:
    """Of a caption, only `!edit` is read."""
    typed = split_command(event.text)
    captioned = bool(
        typed and "edit" in (typed[0], *typed[1].lower().split()) and typed[0] in ("edit", "blueprint")
    )
    team = rooms.team_at(rooms.place_of(tx, event.room) or "")
    if not event.in_clear and people.rank_of(tx, event.sender, team) >= Rank.MAINTAINER:
        if captioned:
            uploads.forget(tx, event.room, event.sender)
        half = Upload(room=event.room, person=event.sender, at=event.at_ms, file=file.model_dump())
        if not (uploads.offer(tx, half).team or captioned):
            _unasked(tx, event, file.name, team)
    if captioned:
        speech.said(tx, installation, event)


def _unasked(tx: Tx, event: Said, name: str, here: int | None) -> None:
    """Most files that people share are none of our business."""
    stem = re.split(r"\.team|(?: \(\d+\))?\.md$", name.lower())[0]
    if not files.suffix_for(name):
        uploads.forget(tx, event.room, event.sender)
    elif ".team" in name.lower() or teams.named(tx, stem):
        to = Address(account=event.heard_by, place=event.room, thread=event.thread, target=event.event_id)
        post(tx, to, UploadNoticed(name=name, team="" if here else stem))


async def fetch_uploads(db: Database, chat: Chat, installation: Installation) -> None:
    with db.watch("uploads") as watch:
        while True:
            await asyncio.gather(
                *(_fetch(db, chat, installation, one) for one in await db.read(uploads.paired))
            )
            await watch.changed()


async def _fetch(db: Database, chat: Chat, installation: Installation, upload: Upload) -> None:
    file, reply_to = SharedFile.model_validate(upload.file), Address.model_validate(upload.reply_to)
    text: str | Exception
    try:
        if not files.suffix_for(file.name):
            raise Problem(f"{file.name} is no blueprint. Upload a .yaml, .json or .md file, with !edit.")
        text = decoded(
            await chat.download(reply_to.account, file, files.LARGEST_FILE), file.name, files.LARGEST_FILE
        )
    except Exception as error:
        text = error

    def answer(tx: Tx, message: Message) -> None:
        post(tx, reply_to, message)

    def save(tx: Tx, text: str) -> None:
        assert upload.team
        home, settings = installation.home, installation.settings
        people.require(tx, upload.person, upload.team, Rank.MAINTAINER, "edit the blueprint")
        team = take_in(tx, home, settings, teams.get(tx, upload.team))
        answer(
            tx,
            saving.upload(saving.Editor(tx, home, settings, upload.person, reply_to), team, file.name, text),
        )

    def finish(tx: Tx) -> None:
        uploads.remove(tx, upload.id)
        if failure := text if isinstance(text, Exception) else tx.attempt(partial(save, tx, text)):
            again = " Upload it again later." * isinstance(failure, Transient)
            answer(tx, Notice(text=f"Not saved. {as_problem(failure)}{again}"))

    await db.write(finish)
