import pytest

from agents.messages.post import Address
from agents.record.signing import Signer
from agents.teams import people
from bot.commands.declaration import Call, Installation
from bot.commands.invoke import invoke
from bot.commands.tokens import MOST_TOKENS
from bot.wording.word import word
from config.home import Home
from config.problem import Problem
from config.settings import Settings
from storage.grants import Grant, Rank
from tests.support.record import OWNER, add_team, transaction

BOB = "@bob:example.org"


@pytest.fixture
def say(tmp_path):
    home = Home(tmp_path)
    with transaction(home.database) as tx:
        team, installation = add_team(tx), Installation(home, Settings(), Signer(home.signing_key), {})
        people.give(tx, Grant(person=BOB, team=team.id, rank=Rank.MEMBER), OWNER)

        def say(text, person=OWNER):
            room = Address(account="admin", place="team:1")
            name, _, typed = text.partition(" ")
            return word(invoke(Call(tx, installation, person, "$e", 0, True, room, team), name, typed)).plain

        yield say


def test_a_person_lists_and_ends_their_own_tokens(say):
    assert say("token") == "The token is in your direct chat with the manager."
    say("token Laptop 3d")
    assert "• assistant · 90 days left\n• laptop · 3 days left" in say("tokens")
    assert "no tokens" in say("tokens", BOB)
    with pytest.raises(Problem, match="no token named laptop"):
        say("tokens revoke laptop", BOB)
    assert say("tokens Revoke LAPTOP") == "Ended laptop."
    assert say("tokens revoke all") == "Ended assistant."


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("token", "You have a token named assistant"),
        ("token revoke assistant", "!tokens revoke NAME ends one"),
        ("token my laptop", "a name of one word"),
        ("token laptop 400d", "up to a year"),
        ("tokens assistant", "write: !tokens revoke NAME"),
        ("tokens revoke asistant", "Did you mean assistant?"),
    ],
)
def test_a_slip_is_refused_with_its_remedy(say, text, refusal):
    say("token")
    with pytest.raises(Problem, match=refusal):
        say(text)


def test_a_person_has_only_so_many_tokens(say):
    for number in range(MOST_TOKENS):
        say(f"token t{number}")
    with pytest.raises(Problem, match="End one first"):
        say("token more")
