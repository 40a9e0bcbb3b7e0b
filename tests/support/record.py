"""A real database with a team in it, for tests that need no homeserver."""

from contextlib import closing, contextmanager
from pathlib import Path

from agents import board
from agents.forge.source import Source
from agents.teams.people import seat_owners
from agents.teams.spinup import Order, found_team
from config.redaction import Redactor
from config.settings import Settings
from config.template import find_template
from storage import teams
from storage.cards import Details, Kind
from storage.database import Database, Tx
from storage.teams import TeamState

OWNER = "@ada:example.org"


@contextmanager
def transaction(path, secrets=()):
    """The block is one transaction, as the writer would run it."""
    with closing(Database(path, Redactor(secrets))) as db, db._writer:
        tx = Tx(db._writer, Redactor(secrets))
        tx.execute("BEGIN")
        yield tx


def add_team(tx, name="api", source="/srv/api", template="default"):
    seat_owners(tx, [OWNER])
    place = Source(kind="path", location=source)
    order = Order(name=name, source=place, template=find_template(str(template), Path()))
    return teams.update(tx, found_team(tx, order, Settings(), OWNER).id, state=TeamState.OPEN)


def add_run(tx, team, title="Sizes are wrong"):
    return board.open_card(tx, team, Kind.FIX, title, Details(text=title), OWNER)
