"""A real database with a team in it, for tests that need no homeserver."""

from contextlib import closing, contextmanager

from agents import board
from agents.teams.people import seat_owners
from config.blueprint import compile_blueprint, load_template
from config.redaction import Redactor
from storage import teams
from storage.cards import Details, Kind
from storage.database import Database, Tx
from storage.teams import Team, TeamState

OWNER = "@ada:example.org"


@contextmanager
def transaction(path, secrets=()):
    """The block is one transaction, as the writer would run it."""
    with closing(Database(path, Redactor(secrets))) as db, db._writer:
        tx = Tx(db._writer, Redactor(secrets))
        tx.execute("BEGIN")
        yield tx


def add_team(tx, name="api", source="/srv/api"):
    seat_owners(tx, [OWNER])
    graph = compile_blueprint(load_template("default", None))
    team = Team(
        name=name, source_kind="path", source=source, state=TeamState.OPEN, created_by=OWNER, graph=graph
    )
    return teams.add(tx, team)


def add_run(tx, team, title="Sizes are wrong"):
    return board.open_card(tx, team, Kind.FIX, title, Details(text=title), OWNER)
