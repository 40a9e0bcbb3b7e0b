"""How long the console's pages take, on a small home and with 100,000 runs stored.

The server is a real `patchroom up`. Each kind of page is asked for in turn, over one connection.
"""

import asyncio
import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psutil

from agents.engine import transitions
from agents.teams import people, sign_in
from bot.demo.ports import free_port
from storage import teams
from storage.credentials import CredentialKind
from storage.grants import Grant, Rank
from tests.bench.table import Row, at_most, p95, show
from tests.support.large_home import fill
from tests.support.patchroom import Bots
from tests.support.pending_run import diff_adding, pending_run
from tests.support.record import OWNER, transaction
from tests.support.web import client

ROUNDS = 30
MEMBER = "@bob:example.org"
WORDS = ["size", "unit", "rounding", "cache", "parser", "timeout", "retry", "locale", "header", "cursor"]


def _source(lines, salt):
    return [
        f"    total_{n} = round(size / {n}, 1) if unit == '{salt}' else None  # step" for n in range(lines)
    ]


def _write_up(tx):
    """A runbook and a decision for each card. The decisions have no hashes, which search doesn't read."""
    tx.execute(
        "INSERT INTO runbooks (source, card, title, text, merged, paths) SELECT source, cards.id, title,"
        " format('Symptom: %s. Cause: the %s is wrong when the %s changes. Outcome: merged.',"
        " title, ?1 ->> (number % 10), ?1 ->> (number / 10 % 10)), 1, '[]'"
        " FROM cards JOIN teams ON teams.id = team",
        (json.dumps(WORDS),),
    )
    tx.execute("INSERT INTO runbook_words (rowid, title, text) SELECT id, title, text FROM runbooks")
    tx.execute(
        "INSERT INTO evidence (chain, number, actor, kind, at, payload_hash, previous, hash, payload)"
        " SELECT 'team:' || team, 100 + runbooks.id, ?, 'decision', 0, '', '', '', json_object('number',"
        " number, 'decision', text, 'evidence', '', 'open_question', '', 'reverses', NULL)"
        " FROM runbooks JOIN cards ON cards.id = card ORDER BY runbooks.id",
        (OWNER,),
    )


def prepare(tx, count, cards_each):
    """Returns each kind of page's addresses, and two links."""
    fill(tx, count, cards_each)
    _write_up(tx)
    team = teams.named(tx, "team0")
    people.give(tx, Grant(person=MEMBER, team=team.id, rank=Rank.MAINTAINER), OWNER)
    # Each has a diff of its own, so none is answered from the highlighter's cache.
    usual = [pending_run(tx, team, diff=diff_adding("size.py", _source(60, n))) for n in range(ROUNDS)]
    huge = [pending_run(tx, team, diff=diff_adding("size.py", _source(12_000, n))) for n in range(5)]
    for run in usual[::2]:
        transitions.cancel(tx, run, OWNER, "Not needed.")
    tx.execute("DELETE FROM outbox WHERE approval IS NULL")
    tx.execute("UPDATE outbox SET state = 'sent'")
    pages = {
        "portfolio": ["/", f"/?page={count // 30 + 1}"],
        "board": ["/teams/team0", "/teams/team0/done"],
        "run": [f"/runs/{run.id}" for run in usual],
        "search": ["/search", "/search?q=wrong", "/search?q=cache+timeout", "/search?q=wrong&team=team0"],
        "run with a 1 MB diff": [f"/runs/{run.id}" for run in huge],
    }
    link = sign_in.issue(tx, CredentialKind.LINK, 600, person=MEMBER, label="/")
    owners = sign_in.issue(tx, CredentialKind.LINK, 600, person=OWNER, label="/")
    return pages, [sign_in.new_secret(tx, each) for each in (owners, link)]


async def timed(http, address):
    began = time.perf_counter()
    answer = await http.get(address)
    assert answer.status_code == 200, (address, answer.status_code)
    return 1000 * (time.perf_counter() - began)


async def measure_home(folder, count, cards_each):
    listen, where = f"127.0.0.1:{free_port()}", f"{count * cards_each:,} runs"
    bots = Bots(folder, {"owners": [OWNER], "matrix": {"port": free_port()}, "web": {"listen": listen}})
    with transaction(folder / "patchroom.db") as tx:
        pages, links = prepare(tx, count, cards_each)
    await bots.start()
    process, url = psutil.Process(bots.process.pid), f"http://{listen}"
    try:
        async with client(url) as owner, client(url) as member, client(url) as monitor:
            memory = [process.memory_info().rss]
            await timed(monitor, "/healthz")
            memory.append(process.memory_info().rss)
            first = await timed(owner, f"/sign-in/{links[0]}")
            for http, link in zip((owner, member), links, strict=True):
                await http.post(f"/sign-in/{link}")
            await timed(owner, pages["run"][-1])
            memory.append(process.memory_info().rss)
            times, beside = defaultdict(list), []
            for turn in range(ROUNDS):
                for kind, addresses in pages.items():
                    http = member if turn % 3 == 2 else owner
                    page = asyncio.create_task(timed(http, addresses[turn % len(addresses)]))
                    if "MB" in kind:
                        await asyncio.sleep(0.01)
                        beside.append(await timed(monitor, "/healthz"))
                    times[kind].append(await page)
    finally:
        await bots.stop()
    rows = [at_most(f"Console, {where}: {kind}, p95", p95(times[kind]), 100, " ms", 0) for kind in pages]
    if count > 10:
        return rows
    return [
        *rows,
        Row("Console: the first page after a start", f"{first:.0f} ms"),
        Row("/healthz while a 1 MB diff is drawn, p95", f"{p95(beside):.0f} ms"),
        Row(
            "Memory at the start, after /healthz, and after the console",
            ", ".join(f"{size / 2**20:.0f}" for size in memory) + " MB",
        ),
    ]


def measure():
    with tempfile.TemporaryDirectory() as folder:
        small = asyncio.run(measure_home(Path(folder, "small"), 3, 10))
        return small + asyncio.run(measure_home(Path(folder, "large"), 1000, 100))


if __name__ == "__main__":
    show(measure())
