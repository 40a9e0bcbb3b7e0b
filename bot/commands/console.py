"""The way into the evidence console."""

from agents.messages.post import Message
from agents.teams import people, sign_in
from agents.teams.sign_in import Secret
from bot.commands.declaration import Call, Reply, command
from storage import credentials
from storage.approvals import Choice
from storage.credentials import CredentialKind
from storage.grants import Rank

LINK_SECONDS = 600


class ConsoleLink(Secret):
    url: str


class LinkSent(Message):
    pass


class SignedOut(Message):
    pass


class VotedInConsole(Message):
    """Tells the room what a reaction or a reply would have shown it."""

    person: str
    choice: Choice
    note: str


@command("Record", Rank.GUEST, tool=False)
def console(call: Call, *, off: bool = False) -> Reply:
    """Sends you a private link to the evidence console, good for one use within 10 minutes.

    Asked in a team's room or a card's thread, it opens on that team or card. `!console off` signs you out
    of every browser.
    """
    tx = call.tx
    if off:
        people.sign_out(tx, call.person)
        return SignedOut()
    sign_in.require_web(tx)
    credentials.remove(tx, *credentials.of_person(tx, call.person, CredentialKind.LINK))
    page = f"/cards/{call.card.id}" if call.card else f"/teams/{call.team.name}" if call.team else "/"
    link = sign_in.issue(tx, CredentialKind.LINK, LINK_SECONDS, person=call.person, label=page)
    message = ConsoleLink(credential=link.id, url=call.installation.settings.web.url)
    return None if sign_in.send(tx, call.person, message, call.reply_to) else LinkSent()
