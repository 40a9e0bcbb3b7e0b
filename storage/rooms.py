"""Which room a place is. A place names a destination before its room exists, and after an upgrade."""

from storage.database import Tx

DISPATCH = "dispatch"


def of_team(team: int) -> str:
    return f"team:{team}"


def of_person(person: str) -> str:
    return f"person:{person}"


def team_at(place: str) -> int | None:
    kind, _, team = place.partition(":")
    return int(team) if kind == "team" else None


def person_at(place: str) -> str | None:
    kind, _, person = place.partition(":")
    return person if kind == "person" else None


def bind(tx: Tx, place: str, room: str) -> None:
    tx.execute("INSERT OR IGNORE INTO rooms VALUES (?, ?)", (room, place))


def forget(tx: Tx, room: str) -> None:
    tx.execute("DELETE FROM rooms WHERE id = ?", (room,))


def room_of(tx: Tx, place: str) -> str | None:
    """The newest room of the place. A room's id is a place too."""
    if place.startswith("!"):
        return place
    room: str | None = tx.value("SELECT id FROM rooms WHERE place = ? ORDER BY rowid DESC LIMIT 1", place)
    return room


def place_of(tx: Tx, room: str) -> str | None:
    place: str | None = tx.value("SELECT place FROM rooms WHERE id = ?", room)
    return place
