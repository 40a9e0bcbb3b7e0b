import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.messages.post import Address
from agents.record.signing import Signer
from bot.commands.declaration import DECLARED, Call, Installation
from bot.commands.invoke import invoke, read_arguments
from bot.commands.words import Words, split_command, unquoted
from bot.conversation.intent import of_message
from bot.wording.word import word
from config.home import Home
from config.problem import Problem
from config.settings import Settings
from config.team import TeamSettings
from storage import cards
from tests.support.record import OWNER, add_run, add_team, transaction

spaces = st.text(" \u00a0\t", min_size=1, max_size=3)
values = st.text("abc -_/.=&|*é", min_size=1, max_size=12)
quotes = st.sampled_from(['""', "“”", "„“", "''", "‘’", "``", "«»"])


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """The owner, in the DM, in a team's room and in a run's thread."""
    home = Home(tmp_path_factory.mktemp("home"))
    with transaction(home.database) as tx:
        api, _ = add_team(tx), add_team(tx, "docs")
        run = add_run(tx, api)
        installation = Installation(home, Settings(), Signer(home.signing_key), {})
        common = dict(tx=tx, installation=installation, person=OWNER, event="$e", sent_at=0, encrypted=True)  # noqa: C408
        dm = Call(**common, reply_to=Address(account="manager", place="!dm"))
        room = Call(**common, reply_to=Address(account="admin", place="team:1"), team=api)
        thread = Call(**common, reply_to=room.reply_to, team=api, card=cards.get(tx, run.card), run=run.id)
        yield {"dm": dm, "room": room, "thread": thread}


def read(call, text):
    name, typed = split_command(text)
    arguments = read_arguments(call, DECLARED[name], Words(typed))
    return {
        key: getattr(value, "name", None) or getattr(value, "id", value) for key, value in arguments.items()
    }


@given(st.sampled_from("!/"), st.sampled_from(["spinup", "Spinup", "SPINUP"]), spaces, values, values, quotes)
def test_prefix_case_spacing_and_kind_of_quote_make_no_difference(calls, prefix, name, gap, repo, gate, pair):
    left, right = pair
    text = f"{gap}{prefix}{name}{gap}web{gap}{left}{repo}{right}{gap}Gate={left}{gate}{right}{gap}KEEP{gap}\n"
    assert read(calls["dm"], text) == {"name": "web", "repo": repo, "gate": gate, "keep": True}


@given(st.text(min_size=1).map(str.strip).filter(lambda text: text and "\r" not in text))
def test_a_requests_text_arrives_as_it_was_typed(calls, text):
    assert read(calls["room"], f"!fix a {text} z") == {"team": "api", "text": f"a {text} z"}


pieces = st.sampled_from(
    [
        "api",
        "docs",
        "api-1",
        "#1",
        "9" * 30,
        "@b:x",
        "member",
        "env",
        "gate",
        "services",
        "A=",
        '"',
        "“a b”",
        "2h",
        "\nspec:",
    ]
)


@settings(max_examples=1000)
@given(st.data(), st.lists(pieces | st.text(max_size=5), max_size=4))
def test_any_command_with_any_arguments_gives_an_answer_or_a_remedy(calls, data, typed):
    call = calls[data.draw(st.sampled_from(sorted(calls)))]
    name = data.draw(st.sampled_from(sorted(DECLARED)))

    def run_and_undo():
        reply = invoke(call, name, " " + " ".join(typed))
        if reply:
            assert word(reply[0] if isinstance(reply, tuple) else reply).plain
        raise Problem("undo")

    failure = call.tx.attempt(run_and_undo)
    if not isinstance(failure, Problem):
        raise failure


@pytest.mark.parametrize(
    ("where", "text", "arguments"),
    [
        ("room", "!fix docs are wrong", {"team": "api", "text": "docs are wrong"}),
        ("dm", "!fix Docs: links are dead", {"team": "docs", "text": "links are dead"}),
        ("room", "!dispatch api Add paging", {"team": "api", "title": "Add paging"}),
        ("room", "!dispatch Add paging", {"team": "api", "title": "Add paging"}),
        ("room", "!status #1", {"card": "api-1"}),
        ("dm", "! status API–1.", {"card": "api-1"}),
        ("dm", "!log docs", {"team": "docs", "card": None}),
        ("dm", "!log api-1", {"team": None, "card": "api-1"}),
        ("thread", "!status", {"card": "api-1"}),
        ("thread", "!revise 1 decimal is enough", {"card": "api-1", "what": "1 decimal is enough"}),
        ("thread", "!revise utf-8 must work", {"card": "api-1", "what": "utf-8 must work"}),
        ("dm", "!allow @b:x member", {"team": None, "user": "@b:x", "role": "member"}),
        ("dm", '!spinup a ~/o\'neil gate = "x y"', {"name": "a", "repo": "~/o'neil", "gate": "x y"}),
    ],
)
def test_team_and_card_come_from_the_words_or_from_the_place(calls, where, text, arguments):
    assert read(calls[where], text) == arguments


@pytest.mark.parametrize(
    ("where", "text", "remedy"),
    [
        ("dm", "!dispatch apii Add paging", "Did you mean api?"),
        ("dm", "!teardown", "Name a team"),
        ("dm", "!set gate pytest", "Name a team first: !set TEAM KEY"),
        ("dm", "!status docs", "named like docs-12, and !board docs lists them"),
        ("dm", "!link a after api-1", "There is no card a."),
        ("room", "!teardown apii", "didn't expect"),
        ("thread", "!reject api-9 no", "no card api-9"),
        ("dm", '!spinup a "b c', "never closed"),
    ],
)
def test_what_is_ambiguous_is_refused(calls, where, text, remedy):
    with pytest.raises(Problem, match=re.escape(remedy)):
        read(calls[where], text)


@pytest.mark.parametrize("text", ["/usr/bin/python is old", "!!!", "/", "> !fix it", "see !help", "!1"])
def test_chatter_is_no_command(text):
    assert split_command(text) is None


def test_only_quotes_around_the_whole_value_are_taken_off():
    assert unquoted("“pytest —k ‘a b’”") == "pytest --k 'a b'"
    assert unquoted('"$PY" -m pytest "a b"') == '"$PY" -m pytest "a b"'


@given(st.text(), st.sampled_from(["approve", "yes", "lgtm", "👍"]), st.text(), st.booleans(), st.booleans())
def test_an_approval_without_a_prefix_is_the_whole_message(before, said, after, reply, thread):
    meant = of_message(
        f"{before}{said}{after}", replies_to_request=reply, in_thread=thread, request_open=True
    )
    if meant and meant[0] == "approve" and not before.strip().startswith(("!", "/")):
        assert not before.strip()
        assert not any(character.isalnum() or character == "?" for character in after)
        assert reply or (thread and said == "approve")


def test_settings_lists_every_key(calls):
    on_github = replace(calls["room"], team=calls["room"].team.but(source_kind="github"))
    shown = word(invoke(on_github, "settings", "")).plain
    assert [key for key in TeamSettings.model_fields if f"• {key}:" not in shown] == []


def test_help_starts_with_spinup_and_names_every_command_in_a_screen_or_two(calls):
    shown = word(invoke(calls["dm"], "help", "")).plain
    assert re.findall(r"!\w+", shown)[0] == "!spinup"
    assert {*re.findall(r"[:,] (\w+)", shown)} >= {*DECLARED} and len(shown) < 1500
    assert "!status CARD" in word(invoke(calls["dm"], "help", " Work")).plain


def test_a_remedy_that_names_the_team_works_in_its_room_too(calls):
    with pytest.raises(Problem, match="write: !set api gate default"):
        invoke(calls["room"], "set", " api gate")
