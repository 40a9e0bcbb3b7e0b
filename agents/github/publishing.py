"""The archivist's comment on a pull request, which follows the run."""

from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.facts import Facts
from agents.forge.github.api import api_for
from agents.forge.github.comments import keep_comment
from agents.forge.github.pulls import close_pull, pull_from
from agents.forge.remote import OUR_PREFIX
from agents.github import texts
from agents.messages.post import in_room
from config.accounts import Account
from storage import cards, evidence, feeds, runs, teams
from storage.cards import Kind, Lane
from storage.database import Tx
from storage.runs import Run
from storage.teams import Team


def publish(tx: Tx, card: str) -> None:
    """Does nothing unless the card may have a pull request of ours."""
    found, team = cards.get(tx, card), teams.get(tx, cards.get(tx, card).team)
    pull = feeds.pull_of(tx, card)
    if pull and found.lane is Lane.CANCELLED:
        feeds.note(tx, team.id, pull.number, followed=False)
    if (
        team.on_github
        and found.kind is not Kind.REVIEW
        and (pull or runs.latest(tx, card).facts.get("patch"))
    ):
        Publish(reply_to=in_room(team.id, Account.ARCHIVIST), card=card).send(tx, team)


class Publish(Errand):
    """It says how things stand when it runs, so the order of two of them doesn't matter."""

    patient = True

    card: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        api = api_for(crew.settings.github, team.source)
        async with crew.comment_locks[team.id]:
            pull = await pull_from(api, OUR_PREFIX + self.card)
            if pull is None:
                return lambda tx: None
            run, head, text, cancelled = await crew.db.read(self._standing, crew.signer.public_key)
            url = await keep_comment(api, pull.number, "summary", text)
            if cancelled and pull.open:
                await close_pull(api, pull.number)

        def record(tx: Tx) -> None:
            earlier = evidence.of_kind(tx, evidence.run_chain(run.id), "proof_publication")
            if not any("comment" in publication.payload for publication in earlier):
                evidence.for_run(
                    tx, run.id, Account.ARCHIVIST, "proof_publication", {"comment": url, "head": head}
                )

        return record

    def _standing(self, tx: Tx, signer: str) -> tuple[Run, str, str, bool]:
        run = runs.latest(tx, self.card)
        chain = evidence.run_chain(run.id)
        # Once the run has ended, this is the head that the room's summary and bundle give.
        head = evidence.last(tx, chain, "run_ended") or evidence.newest(tx, chain)
        cancelled = cards.get(tx, self.card).lane is Lane.CANCELLED
        text = texts.summary(run, Facts.of(run), cancelled, head, signer)
        return run, head.hash, tx.redactor.text(text), cancelled
