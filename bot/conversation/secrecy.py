"""Puts a credential's secret into its message at the last moment, if only its holder can read the room."""

from dataclasses import replace

from agents.messages.post import Message, message_in
from agents.messages.rooms import Notice
from agents.teams import sign_in
from agents.teams.sign_in import Secret
from bot.conversation.parcels import Parcel
from bot.matrix.chat import Chat
from storage import credentials, rooms
from storage.database import Database, Tx


async def revealed(db: Database, chat: Chat, parcel: Parcel) -> Parcel:
    """Any other parcel is returned as it is."""
    letter = parcel.letter
    if not issubclass(Message.named(letter.type), Secret):
        return parcel
    private = await chat.is_private(letter.account, parcel.room, rooms.person_at(letter.place) or "")
    sealed = message_in(letter)
    assert isinstance(sealed, Secret)
    message = await db.write(_filled, sealed, private)
    payload = letter.payload | {"message": message.model_dump(mode="json")}
    return replace(parcel, letter=letter.but(type=type(message).__name__, payload=payload))


def _filled(tx: Tx, message: Secret, private: bool) -> Message:
    credential = credentials.find(tx, message.credential)
    if credential is None:
        return Notice(text="What you asked for ended before I could send it. Ask again.")
    if not private:
        credentials.remove(tx, credential)
        return Notice(
            text="Others can read this room, so I sent no secret. Start a new direct message with me, "
            "and ask again there."
        )
    return message.but(secret=sign_in.new_secret(tx, credential))
