"""Checks a proof bundle offline."""

import json
from typing import Any, Literal

import rfc8785
from pydantic import ValidationError

from agents.record.bundle import Bundle, GateResult, signed_part
from agents.record.quality import quality_gates
from agents.record.signing import signed_by
from config.problem import Problem
from config.value import Value
from storage import chain
from storage.table import Json


class Verification(Value):
    valid: bool
    fault: str = ""
    card: str = ""
    state: str = ""
    records: int = 0
    head: str = ""
    public_key: str = ""
    signer: Literal["trusted", "untrusted", "unchecked"] = "unchecked"
    quality_gates: dict[str, GateResult] = {}


class _Repeated(Exception):
    pass


def verify(text: bytes, trusted_keys: list[str]) -> Verification:
    try:
        bundle = json.loads(text, object_pairs_hook=_without_repeats)
    except _Repeated as repeated:
        return Verification(valid=False, fault=f"The key {repeated} appears twice in one object.")
    except (ValueError, RecursionError):
        return Verification(valid=False, fault="The file is not whole JSON. Was it cut short?")
    if not isinstance(bundle, dict) or not bundle.keys() & {"format", "evidence", "integrity"}:
        raise Problem("That file is not a proof bundle. Get one with !proof CARD or `patchroom proof CARD`.")
    try:
        Bundle.model_validate(bundle)
        fault = _first_fault(bundle)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = ".".join(map(str, error["loc"]))
        return Verification(valid=False, fault=f"{place} does not fit the format: {error['msg']}.")
    except (rfc8785.CanonicalizationError, RecursionError):
        return Verification(valid=False, fault="The bundle holds a value that Patchroom never writes.")
    if fault:
        return Verification(valid=False, fault=fault)
    integrity, gates = bundle["integrity"], bundle["quality_gates"]
    key = integrity["public_key"]
    if trusted_keys and key not in trusted_keys:
        fault = "The bundle is signed by a key that you did not give."
    elif failed := [name for name, result in gates.items() if result == "failed"]:
        fault = f"The record is intact, but the run fails its quality gates: {', '.join(failed)}."
    return Verification(
        valid=not fault,
        fault=fault or "",
        card=bundle["run"]["card"],
        state=bundle["run"]["state"],
        records=integrity["records"],
        head=integrity["head"],
        public_key=key,
        signer="trusted" if key in trusted_keys else "untrusted" if trusted_keys else "unchecked",
        quality_gates=gates,
    )


def _first_fault(bundle: Json) -> str | None:
    records, integrity = bundle["evidence"], bundle["integrity"]
    if fault := chain.first_fault(records):
        return fault
    if len(records) != integrity["records"]:
        return f"The bundle has {len(records)} records, and was signed with {integrity['records']}."
    if not records or records[-1]["hash"] != integrity["head"]:
        return "The last record is not the head that was signed: the chain was rewritten."
    if not signed_by(integrity["public_key"], integrity["signature"], signed_part(bundle)):
        return "The signature does not match: the bundle was changed after it was signed."
    if quality_gates(bundle, chain_valid=True) != bundle["quality_gates"]:
        return "The quality gates that it states are not those that its records give."
    return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Readers disagree on which of two equal keys wins, so a second one could hide an edit."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise _Repeated(next(key for key, _ in pairs if found.pop(key, _Repeated) is _Repeated))
    return found
