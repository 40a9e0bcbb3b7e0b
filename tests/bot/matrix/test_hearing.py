import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.matrix.api import MARKER
from bot.matrix.events import Echo, Membership
from bot.matrix.hearing import hear
from config.accounts import Account

ADA, LEAD, ADMIN = "@ada:x", "@lead:x", "@admin:x"
REPLY = {"m.in_reply_to": {"event_id": "$request"}}
THREAD = {"rel_type": "m.thread", "event_id": "$root"} | REPLY


def heard(content, type="m.room.message", sender=ADA, **more):
    event = {"event_id": "$e", "sender": sender, "origin_server_ts": 1, "type": type, "content": content}
    return hear("!r", event | more, Account.ADMIN, {LEAD, ADMIN})


def said(body, relation=None, **more):
    return heard({"msgtype": "m.text", "body": body, "m.relates_to": relation} | more)


@pytest.mark.parametrize(
    ("body", "relation", "text", "thread", "reply_to"),
    [
        ("yes", REPLY, "yes", None, "$request"),
        ("> <@lead:x> Merge?\n> +6 −1\n\nyes", REPLY, "yes", None, "$request"),
        ("> <@lead:x> Merge?\r\n\r\nyes", REPLY, "yes", None, "$request"),
        ("> * <@lead:x> asks\n\n> approve\nno", REPLY, "> approve\nno", None, "$request"),
        ("> approve", REPLY, "> approve", None, "$request"),
        ("> <@lead:x> reply\n> approve", REPLY, "", None, "$request"),
        ("> <@lead:x> quoted by hand\n\nyes", None, "> <@lead:x> quoted by hand\n\nyes", None, None),
        ("yes", THREAD | {"is_falling_back": True}, "yes", "$root", None),
        ("yes", THREAD | {"is_falling_back": False}, "yes", "$root", "$request"),
        ("yes", THREAD, "yes", "$root", "$request"),
        ("half \ud83d a pair", None, "half ? a pair", None, None),
    ],
)
def test_replies_and_threads_are_told_apart(body, relation, text, thread, reply_to):
    message = said(body, relation)
    assert (message.text, message.thread, message.reply_to, message.edit) == (text, thread, reply_to, False)


def test_an_edit_is_marked_and_is_never_a_reply():
    edit = said(
        "* yes", {"rel_type": "m.replace", "event_id": "$old"} | REPLY, **{"m.new_content": {"body": "yes"}}
    )
    assert (edit.text, edit.edit, edit.reply_to) == ("yes", True, None)


@pytest.mark.parametrize("key", ["👍", "👍\ufe0f", "👍🏿", "👍🏻\ufe0f"])
def test_every_thumb_is_the_same_thumb(key):
    relation = {"rel_type": "m.annotation", "event_id": "$request", "key": key}
    assert heard({"m.relates_to": relation}, "m.reaction").key == "👍"


def test_our_own_events_are_only_ever_echoes():
    command = {"msgtype": "m.text", "body": "!teardown api"}
    assert heard(command, sender=LEAD) is None
    assert isinstance(heard(command | {MARKER: "m"}, sender=LEAD), Echo)
    assert not isinstance(heard(command | {MARKER: "m"}), Echo)


def test_a_notice_from_another_bot_is_not_heard():
    assert heard({"msgtype": "m.notice", "body": "!help"}) is None


@pytest.mark.parametrize(
    ("sender", "user", "before", "now", "news"),
    [
        (ADA, ADA, "invite", "join", True),
        (ADA, ADA, "join", "join", False),
        (ADA, LEAD, "join", "leave", True),
        (ADMIN, ADA, "join", "leave", True),
        (LEAD, LEAD, "join", "leave", False),
    ],
)
def test_comings_and_goings_are_heard_but_not_our_own(sender, user, before, now, news):
    unsigned = {"prev_content": {"membership": before}}
    event = heard({"membership": now}, "m.room.member", sender, state_key=user, unsigned=unsigned)
    assert isinstance(event, Membership) == news


NAMES = st.sampled_from(["rel_type", "event_id", "key", "m.in_reply_to", "is_falling_back", "body"])
WORDS = st.sampled_from(["m.thread", "m.replace", "m.annotation", "\ud800", "", None, 1, []])
ANYTHING = st.recursive(WORDS, lambda inner: st.dictionaries(NAMES, inner), max_leaves=8)


@given(st.sampled_from(["m.room.message", "m.reaction"]), WORDS, ANYTHING, ANYTHING)
def test_whatever_a_client_sends_can_be_stored(type, body, relation, new):
    event = heard({"msgtype": "m.text", "body": body, "m.relates_to": relation, "m.new_content": new}, type)
    assert event is None or event.model_validate_json(event.model_dump_json()) == event


@pytest.mark.parametrize(
    ("body", "link", "label"),
    [
        ("!allow Bob & Co member", "https://matrix.to/#/@bob:x.org", "Bob &amp; Co"),
        ("!allow allow member", "https://matrix.to/#/%40bob%3Ax.org?via=x.org", "allow"),
        ("!allow [Bob](https://matrix.to/#/@bob:x.org) member", "https://matrix.to/#/@bob:x.org", "Bob"),
        ("!allow @bob:x.org member", "https://matrix.to/#/@bob:x.org", "@bob"),
        ("!allow Bob member", "matrix:u/bob:x.org", "Bob"),
    ],
)
def test_a_mention_becomes_the_matrix_id(body, link, label):
    quoted = '<mx-reply><a href="https://matrix.to/#/@eve:x.org">member</a></mx-reply>'
    markup = f'{quoted}!allow <a href="{link}">{label}</a> member'
    assert said(body, formatted_body=markup).text == "!allow @bob:x.org member"
