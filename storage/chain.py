"""The hash chain's format: SHA-256 over RFC 8785 JSON."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

import rfc8785

VERSION = 1
START = "0" * 64
_COVERED = ("chain", "number", "run", "step", "actor", "kind", "at", "payload_hash", "previous")
# For ASCII keys and values that are text, small integers or null, this writes RFC 8785, and much faster.
_FLAT = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def digest(value: Any) -> str:
    return hashlib.sha256(rfc8785.dumps(value)).hexdigest()


def record_hash(record: Mapping[str, Any]) -> str:
    covered = {"version": VERSION, **{name: record[name] for name in _COVERED}}
    return hashlib.sha256(_FLAT.encode(covered).encode(errors="surrogatepass")).hexdigest()


def first_fault(records: Iterable[Mapping[str, Any]]) -> str | None:
    """Names the first record that doesn't belong where it stands."""
    previous = START
    for number, record in enumerate(records, 1):
        if record["number"] != number or record["previous"] != previous:
            fault = "does not follow the record before it"
        elif digest(record["payload"]) != record["payload_hash"]:
            fault = "has a payload that does not match its hash"
        elif record_hash(record) != record["hash"]:
            fault = "does not match its hash"
        else:
            previous = record["hash"]
            continue
        return f"Record {number} ({record['kind']}) {fault}."
    return None
