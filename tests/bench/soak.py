"""Three teams work in encrypted rooms while their bots, worker, coders, homeserver and model fail.

Usage: python -m tests.bench.soak [FAULTS] [SEED]

200 faults take about five minutes. The home is kept, and named, if anything went wrong.
"""

import asyncio
import json
import logging
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from agents.record.verify import verify
from bot.matrix.api import MARKER
from storage import chain, evidence
from tests.bench.soak_faults import CODER_MARK, Faults
from tests.bench.table import Row, at_least, at_most, show
from tests.support import note_agent
from tests.support.faulty_proxy import faulty_proxy
from tests.support.model import ScriptedModel, finish, run, triaged, write
from tests.support.note_agent import note_files, note_number
from tests.support.patchroom import PATIENCE, calc_repo, open_office
from tests.support.record import transaction
from tests.support.repos import git
from tests.support.synapse import own_synapse

TEAMS = ("ash", "elm", "oak")
CHECKS = ("Lost commands", "Doubled effects", "Unapproved merges", "Broken chains")
_MOST_RETRIES = 10
_SECONDS_A_FAULT = 15

CODERS = {
    "coders": {
        "own": {},
        "agent": {
            "acp": ["sh", "-c", f'exec python -c "$AGENT" {CODER_MARK}'],
            "env": {"AGENT": Path(note_agent.__file__).read_text(), "RELAY": "{url}"},
        },
    },
    "ladder": {"smart": "own", "reasoning": "agent"},
}


def _lead(asked):
    """Every other card goes to the ACP agent."""
    return triaged(difficulty="medium" if note_number(asked.text) % 2 else "small")


def _fixer(asked):
    number = note_number(asked.text)
    if any(message["role"] == "assistant" for message in asked.messages):
        return finish(f"Add note {number}")
    pause = run(f"python -c 'import time; time.sleep(1)' {CODER_MARK}")
    return [*(write(name, text) for name, text in note_files(number).items()), pause]


class Desk:
    """One team's people: what they send, and what they may then expect."""

    def __init__(self, name, repo, room, members_view, faults, seed):
        self.name, self.repo, self.room, self._members_view = name, repo, room, members_view
        self._faults, self._chance = faults, random.Random(f"{seed} {name}")
        self.cards, self.retries = 0, 0
        self.approved, self.decisions, self.bundles, self.early = [], [], [], []

    async def work(self):
        while not self._faults.done:
            self.cards += 1
            card = f"{self.name}-{self.cards}"
            await self._send(self.room.send(f"!fix Add note {self.cards}"))
            request = await self._request_for(card)
            # Only a maintainer's thumb counts.
            await self._send(self._members_view.person.react(request, "👍"))
            await asyncio.sleep(self._chance.uniform(0, 2))
            if self.cards in self.notes():
                self.early.append(card)
            if self._chance.random() < 0.75:
                self.approved.append(self.cards)
                await self._send(self.room.person.react(request, "👍"))
                await self.room.expect("summary", f"proof-{card}.json", card, nth=1)
            else:
                await self._send(self.room.person.react(request, "👎"))
                await self.room.expect(saying="rejected the change", card=card)

    async def chatter(self):
        while not self._faults.done:
            self.decisions.append(await self._send(self.room.send(f"!decide Choice {len(self.decisions)}")))
            await asyncio.sleep(3)

    async def settle(self):
        """Answers come in order, so whatever is unanswered after this is lost."""
        await self.room.ask("!board")
        self.bundles = [await self.room.bundle(f"{self.name}-{number}") for number in self.approved]

    def notes(self):
        """The number of each note that a commit on main adds, in order."""
        added = git(self.repo, "log", "--reverse", "--format=", "--name-only", "main", "--", "note_*").split()
        return [int(name.removeprefix("note_").removesuffix(".py")) for name in added]

    async def _request_for(self, card):
        """A coder that was killed, or a long row of failures, blocks the card, and says so."""

        def calls():
            wanted = ({"kind": kind, "card": card}.items() for kind in ("approval", "blocked"))
            return [s for fields in wanted for s in self.room.messages if fields <= s.meta.items()]

        for blocks in range(_MOST_RETRIES):
            first, *_ = await self.room.person.until(lambda n=blocks: calls()[n:] and calls(), 3 * PATIENCE)
            if first.meta["kind"] == "approval":
                return first
            self.retries += 1
            await self._send(self.room.send(f"!retry {card}"))
        raise AssertionError(f"{card} keeps blocking: {calls()[-1].body}")

    async def _send(self, sending):
        async with self._faults.homeserver_up:
            return await sending


def _flaws(desk, tx):
    """Pairs of a check and what is wrong."""
    lost, doubled, unapproved, broken = CHECKS
    messages, notes = desk.room.messages, desk.notes()
    answers = Counter(
        seen.content["m.relates_to"]["m.in_reply_to"]["event_id"]
        for seen in messages
        if seen.body.startswith("Recorded as")
    )
    stored = "SELECT count(*) FROM evidence WHERE kind = 'decision' AND actor = ? AND chain = ?"
    team = tx.value("SELECT id FROM teams WHERE name = ?", desk.name)
    stored = tx.value(f"{stored} AND payload LIKE '%Choice %'", desk.room.person.user_id, f"team:{team}")
    counts = {
        "decisions": (stored, len(desk.decisions)),
        "cards": (tx.value("SELECT count(*) FROM cards WHERE team = ?", team), desk.cards),
        "runs": (tx.value("SELECT count(*) FROM runs WHERE team = ?", team), desk.cards + desk.retries),
        "threads": (sum(seen.meta["kind"] == "run" for seen in messages), desk.cards + desk.retries),
        "requests": (sum(seen.meta["kind"] == "approval" for seen in messages), desk.cards),
        "summaries": (sum(seen.meta["kind"] == "summary" for seen in messages), 2 * len(desk.approved)),
    }
    counts |= {f"answers to {event}": (answers[event], 1) for event in desk.decisions}
    counts |= {f"merges of note {number}": (notes.count(number), 1) for number in desk.approved}
    for what, (found, wanted) in counts.items():
        if found != wanted:
            yield lost if found < wanted else doubled, f"{found} {what}, not {wanted}"
    for event in desk.room.person.unreadable:
        if event.room_id == desk.room.id:
            yield lost, f"the owner can't decrypt {event.event_id}"
    if list(answers) != [event for event in desk.decisions if event in answers]:
        yield lost, "answers came out of order"
    for early in (*desk.early, *set(notes) - set(desk.approved)):
        yield unapproved, f"{early} reached main"
    for bundle in desk.bundles:
        card, (*_, approval) = bundle["run"]["card"], bundle["approvals"]
        if [vote["person"] for vote in approval["votes"]] != [desk.room.person.user_id]:
            yield unapproved, f"{card} has the votes {approval['votes']}"
        if approval["commit"] not in git(desk.repo, "rev-list", "main"):
            yield unapproved, f"{card} was merged as another commit"
        if not verify(json.dumps(bundle).encode(), []).valid:
            yield broken, f"the bundle of {card} doesn't verify"


def _flaws_of_all(markers, tx):
    _, doubled, _, broken = CHECKS
    for (name,) in tx.execute("SELECT DISTINCT chain FROM evidence").fetchall():
        if fault := chain.first_fault(map(dict, evidence.whole(tx, name))):
            yield broken, f"{name}: {fault}"
    for marker, count in Counter(markers).items():
        if count > 1:
            yield doubled, f"{count} events are marked {marker}"


async def _markers(office):
    """Of every event that the bots sent, from the homeserver's own history."""
    token, found = office.owner.client.access_token, []
    for room in office.owner.client.rooms:
        query = {"dir": "f", "limit": "1000"}
        while True:
            page = await office.synapse.call(token, "GET", "rooms", room, "messages", query=query)
            found += [event["content"][MARKER] for event in page["chunk"] if MARKER in event["content"]]
            if "end" not in page:
                break
            query["from"] = page["end"]
    assert found
    return found


async def soak(folder, wanted, seed):
    faults, chance = Faults(seed), random.Random(seed)
    model = ScriptedModel()
    model.always("lead", _lead)
    model.always("fixer", _fixer)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        await enter(asyncio.timeout(4 * PATIENCE + wanted * _SECONDS_A_FAULT))
        synapse = await enter(own_synapse(folder / "synapse"))
        proxies = {
            name: await enter(faulty_proxy(url, chance, partial(faults.count, name)))
            for name, url in (("homeserver", synapse.url), ("model", model.url.removesuffix("/v1")))
        }
        settings = CODERS | {
            "matrix": {"homeserver": proxies["homeserver"].url, "encrypt_rooms": True},
            "model_base_url": f"{proxies['model'].url}/v1",
        }
        office = await enter(open_office(synapse, folder / "home", model=model, **settings))
        desks = []
        for name in TEAMS:
            room = await office.team(name, repo := calc_repo(folder / name))
            desks.append(Desk(name, repo, room, await office.colleague(room, "mo", "member"), faults, seed))
        async with asyncio.TaskGroup() as group:
            group.create_task(faults.inflict(wanted, office, proxies))
            for desk in desks:
                group.create_task(desk.work())
                group.create_task(desk.chatter())
        for desk in desks:
            await desk.settle()
        markers = await _markers(office)
    with transaction(folder / "home" / "patchroom.db") as tx:
        flaws = [(check, f"{desk.name}: {flaw}") for desk in desks for check, flaw in _flaws(desk, tx)]
        return faults.met, desks, [*flaws, *_flaws_of_all(markers, tx)]


def measure(wanted=200, seed=1):
    # The members join late, and their clients complain of each earlier message.
    logging.getLogger("nio").setLevel(logging.ERROR)
    folder, began = Path(tempfile.mkdtemp(prefix="soak-")), time.monotonic()
    print(f"Working in {folder}", file=sys.stderr)
    met, desks, flaws = asyncio.run(soak(folder, wanted, seed))
    for line in (*flaws, *sorted(met.items())):
        print(*line, sep=": ", file=sys.stderr)
    if not flaws:
        shutil.rmtree(folder)
    kills = sum(count for fault, count in met.items() if fault.startswith("kill"))
    done = (
        f"{sum(desk.cards for desk in desks)} cards, {sum(len(desk.approved) for desk in desks)} merges, "
        f"{sum(desk.retries for desk in desks)} retries by hand, "
        f"{sum(len(desk.decisions) for desk in desks)} other commands, in {time.monotonic() - began:.0f} s"
    )
    return [
        at_least(f"Soak: faults met, of which {kills} are kills", met.total(), wanted, digits=0),
        Row("Soak: work done meanwhile", done),
        *(at_most(f"Soak: {c.lower()}", sum(check == c for check, _ in flaws), 0, digits=0) for c in CHECKS),
    ]


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
