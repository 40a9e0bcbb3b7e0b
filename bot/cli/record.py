"""`patchroom proof` and `patchroom verify`."""

import asyncio
import os
import re
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import HomeOption, JsonOption, home_at
from config.problem import Problem

LARGEST_BUNDLE = 500 * 10**6

_SIGNERS = {
    "trusted": "which is a key that you gave",
    "untrusted": "which is NOT a key that you gave",
    "unchecked": "which is unchecked: anyone can make a key, so pass the one that you trust with --key",
}


def proof(card: str, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Print a card's signed proof bundle, which is always JSON."""
    from agents.record.export import export_bundle
    from agents.record.signing import Signer
    from config.redaction import Redactor
    from storage import cards, runs
    from storage.database import Database, Tx

    at, card = home_at(home), card.strip().lower()
    if not at.database.exists():
        raise Problem(f"{at.root} holds no record. Pass the --home that `patchroom up` runs in.")

    def export(tx: Tx) -> str:
        if not cards.find(tx, card):
            raise Problem(f"There is no card {card} in {at.root}. Cards are named like api-12.")
        return export_bundle(tx, runs.latest(tx, card), Signer(at.signing_key)).text()

    # A bundle holds only what was redacted when it was stored, so this needs neither settings nor secrets.
    with closing(Database(at.database, Redactor([]))) as db:
        print(asyncio.run(db.read(export)))


def verify(
    file: Annotated[Path, typer.Argument(help="A proof bundle; - reads standard input.")],
    key: Annotated[
        list[str] | None, typer.Option(help="A public key that you trust, or a file that holds one.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a proof bundle offline: its chain, its signature and its quality gates."""
    from agents.record.verify import verify as verify_bundle

    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as source:
        # A pipe tells no size, and has to be read to find it.
        size = os.fstat(source.fileno()).st_size
        text = b"" if size > LARGEST_BUNDLE else source.read(LARGEST_BUNDLE + 1)
    if max(size, len(text)) > LARGEST_BUNDLE:
        raise Problem(f"{file} is over {LARGEST_BUNDLE:,} bytes, which no bundle is. Is it the right file?")
    result = verify_bundle(text, [_public_key(given) for given in key or ()])
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        print("valid" if result.valid else f"INVALID: {result.fault}")
        if result.records:
            print(f"{result.card}, {result.state}: {result.records} records, chain {result.head}")
            print(f"Signed by {result.public_key}, {_SIGNERS[result.signer]}.")
        for name, outcome in result.quality_gates.items():
            print(f"  {name}: {outcome}".replace("_", " "))
    raise typer.Exit(0 if result.valid else 1)


def _public_key(given: str) -> str:
    hexadecimal = re.compile(r"[0-9a-f]{64}")
    if not hexadecimal.fullmatch(given.strip().lower()) and Path(given).is_file():
        given = Path(given).read_text(encoding="utf-8-sig", errors="replace")
    if not hexadecimal.fullmatch(key := given.strip().lower()):
        raise Problem("--key takes the 64 hexadecimal digits that `patchroom up` and !proof show.")
    return key
