"""Commands on a real database, with no homeserver and no engine. The test moves the runs itself."""

from contextlib import contextmanager

from agents.engine import transitions
from agents.messages.post import Address, Message, message_in, post
from agents.messages.rooms import Notice, RoomAct
from agents.portfolio.loop import catch_up
from agents.record.signing import Signer
from bot.commands.declaration import Call, Installation
from bot.commands.invoke import invoke
from bot.commands.words import split_command
from bot.wording.word import word
from config.graph import Member
from config.home import Home
from config.problem import Problem
from config.settings import Settings
from storage import cards, links, outbox, rooms, runs, teams
from storage.cards import Lane
from storage.database import now
from storage.runs import RunState
from tests.support.record import OWNER, transaction


class Desk:
    def __init__(self, tx, home):
        self.tx = tx
        self.installation = Installation(home, Settings(), Signer(home.signing_key), {})

    def call(self, person=OWNER, room=None):
        team = teams.named(self.tx, room) if room else None
        reply_to = Address(account="manager", place="!answers")
        return Call(self.tx, self.installation, person, "$e", now(), True, reply_to, team=team)

    def say(self, text, person=OWNER, room=None):
        """Returns the words of the answers, or of the refusal."""
        call = self.call(person, room)

        def carry_out():
            reply = invoke(call, *split_command(text))
            if reply:
                post(self.tx, call.reply_to, reply)

        if failure := self.tx.attempt(carry_out):
            if not isinstance(failure, Problem):
                raise failure
            post(self.tx, call.reply_to, Notice(text=str(failure)))
        self.settle()
        return self.heard(call.reply_to.place)

    def heard(self, place):
        """What was said there since the last look."""
        letters = sorted(outbox.waiting_for(self.tx, place), key=lambda letter: letter.id)
        for letter in letters:
            outbox.settle(self.tx, letter, outbox.LetterState.FAILED, None, None)
        said = (x for x in letters if x.type != "Seed" and not issubclass(Message.named(x.type), RoomAct))
        return "\n".join(word(message_in(letter)).plain for letter in said)

    def heard_in(self, team):
        return self.heard(rooms.of_team(teams.named(self.tx, team).id))

    def settle(self):
        catch_up(self.tx)
        while links.any_stirs(self.tx):
            catch_up(self.tx)

    def card(self, id):
        return cards.get(self.tx, id)

    def at_work(self):
        """The cards whose runs wait for nothing."""
        query = "SELECT card FROM runs WHERE ended_at IS NULL AND wait IS NULL ORDER BY id"
        return [row[0] for row in self.tx.execute(query)]

    def running(self, id, member=Member.FIXER):
        if (run := runs.latest(self.tx, id)).state is RunState.QUEUED:
            transitions.dispatched(self.tx, run, "$dispatch")
            transitions.begin(self.tx, runs.get(self.tx, run.id), member)
        return runs.get(self.tx, run.id)

    def wait(self, id, what):
        transitions.wait(self.tx, self.running(id), what, None)
        self.settle()

    def block(self, id, reason="The gate needs a database."):
        transitions.block(self.tx, self.running(id), Problem(reason))
        self.settle()

    def merge(self, id):
        transitions.cancel(self.tx, runs.latest(self.tx, id), OWNER, "It was merged.", Lane.DONE)
        self.settle()


@contextmanager
def open_desk(folder):
    home = Home(folder)
    with transaction(home.database) as tx:
        yield Desk(tx, home)
