from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

import bot.running  # noqa: F401
from agents.jobs.channel import Usage
from agents.messages.approvals import Seed
from agents.messages.post import File, Message
from agents.messages.rooms import RoomAct
from bot.wording.phrases import cost
from bot.wording.text import bullets, lines, pre, t
from bot.wording.word import word

hostile = st.lists(
    st.sampled_from(["<b>", "</pre>", "&lt;", "`", "**", "{}", "{0}", "@room", "@ROOM", "\u202e", "x"])
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@given(hostile.map("".join))
def test_peoples_text_stays_text(typed):
    typed = f"a{typed} z"
    shown = lines(t("**{}**", typed), bullets([typed]), pre(typed))
    page = Page(shown.html)
    assert page.tags == ["b", "ul", "li", "pre", "code"]
    assert page.text.replace("\u2060", "") == typed.replace("\u202e", "\\u202e") * 3
    assert "@room " not in shown.plain.lower()


def test_a_long_list_says_how_many_more_there_are():
    assert bullets("abc", most=2, total=1000).plain == "• a\n• b\n• and 998 more"


def test_an_unknown_price_shows_as_tokens():
    assert cost(Usage(tokens=1200, unpriced_tokens=1200)) == "1,200 tokens"
    assert cost(Usage(tokens=1200, micro_usd=41_000)) == "$0.04"


def test_every_message_has_a_wording():
    leaves = [kind for kind in Message._classes.values() if not kind.__subclasses__()]
    spoken = [kind for kind in leaves if not issubclass(kind, RoomAct | File | Seed)]
    assert len(spoken) > 30
    assert [kind for kind in spoken if word.dispatch(kind) is word.dispatch(object)] == []


def test_a_heading_with_its_list_starts_a_line_of_its_own():
    section = lines("api", bullets(["one"]))
    assert lines("2 teams", section, section).html == "2 teams<br>" + "api<ul><li>one</li></ul>" * 2
