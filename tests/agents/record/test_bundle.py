import copy
import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents import board
from agents.record.bundle import Bundle
from agents.record.export import export_bundle
from agents.record.quality import quality_gates
from agents.record.signing import Signer
from agents.record.verify import verify
from config.problem import Problem
from storage import cards, chain, evidence, runs
from tests.support.record import OWNER, add_run, add_team, transaction


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    with transaction(folder / "db") as tx:
        run = add_run(tx, add_team(tx))
        for number in range(4):
            evidence.for_run(
                tx, run.id, "verifier", "gate", {"tests": ["a", "é"], "n": number, "seconds": 1.5}
            )
        board.cancel(tx, cards.get(tx, run.card), OWNER, "No longer needed.")
        return json.loads(export_bundle(tx, runs.get(tx, run.id), Signer(folder / "key")).text())


def checked(bundle, keys=()):
    return verify(json.dumps(bundle).encode(), list(keys))


def places(value):
    """Each container in the value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def rehash(bundle):
    """All that a forger can do without the key."""
    previous = chain.START
    for number, record in enumerate(bundle["evidence"], 1):
        record |= {"number": number, "previous": previous, "payload_hash": chain.digest(record["payload"])}
        previous = record["hash"] = chain.record_hash(record)
    bundle["integrity"] |= {"records": len(bundle["evidence"]), "head": previous}


def test_a_bundle_verifies_and_says_whether_its_key_was_given(bundle):
    key = bundle["integrity"]["public_key"]
    outcomes = [checked(bundle, keys) for keys in ([], [key], ["0" * 64])]
    assert [(o.valid, o.signer) for o in outcomes] == [
        (True, "unchecked"),
        (True, "trusted"),
        (False, "untrusted"),
    ]
    jsonschema.validate(bundle, Bundle.model_json_schema())


def test_a_bundle_survives_being_saved_another_way(bundle):
    assert verify(
        json.dumps(bundle, indent=4, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig"), []
    ).valid


@given(st.data(), st.sampled_from(["edit", "remove", "swap", "cut", "add"]), st.booleans())
def test_any_change_fails_even_with_the_hashes_recomputed(bundle, data, change, recompute):
    forged = copy.deepcopy(bundle)
    spots = list(places(forged))
    container, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    value = data.draw(st.none() | st.integers(2, 10**6) | st.text(max_size=3) | st.just([]) | st.just({}))
    if change == "edit":
        container[key] = value
    elif change == "remove":
        del container[key]
    elif change == "add" and isinstance(container, dict):
        container["extra"] = value
    else:
        records = forged["evidence"]
        at = data.draw(st.integers(1, len(records) - 1))
        forged["evidence"] = records[:at] if change == "cut" else records[at:] + records[:at]
    if recompute:
        try:
            rehash(forged)
        except (KeyError, TypeError):
            forged = json.loads(json.dumps(forged))
    assert forged == bundle or not checked(forged).valid


def test_an_edit_at_every_single_place_fails(bundle):
    for index in range(len(list(places(bundle)))):
        forged = copy.deepcopy(bundle)
        container, key = list(places(forged))[index]
        container[key] = str(container[key]) if not isinstance(container[key], str) else container[key] + " "
        assert not checked(forged).valid, key


@given(st.data())
def test_a_file_cut_short_fails(bundle, data):
    text = json.dumps(bundle).encode()
    assert not verify(text[: data.draw(st.integers(0, len(text) - 1))], []).valid


def test_the_first_bad_record_is_named(bundle):
    forged = copy.deepcopy(bundle)
    forged["evidence"][2]["actor"] = forged["evidence"][4]["actor"] = "eve"
    assert checked(forged).fault == "Record 3 (gate) does not match its hash."


def test_a_repeated_key_cannot_hide_an_edit(bundle):
    text = json.dumps(bundle).replace('"title":', '"title": "Something else", "title":', 1)
    assert "title appears twice" in verify(text.encode(), []).fault


def test_other_json_is_not_called_a_forgery():
    with pytest.raises(Problem, match="not a proof bundle"):
        verify(b'{"name": "left-pad"}', [])


@pytest.mark.parametrize(
    ("merge", "verdict", "approval", "failing"),
    [
        ({}, {}, {}, []),
        ({"tree": "other"}, {}, {}, ["verdict_for_merged_commit"]),
        ({}, {"head": "earlier"}, {}, ["verdict_for_merged_commit"]),
        ({}, {"verdict": "suspect"}, {}, ["verdict_for_merged_commit"]),
        ({}, {"verdict": "suspect"}, {"suspect": True}, []),
        ({}, {}, {"commit": "earlier"}, ["approval_consumed"]),
        ({}, {}, {"target": "release"}, ["approval_consumed"]),
        ({}, {}, {"state": "void"}, ["approval_consumed"]),
    ],
)
def test_the_quality_gates_tie_verdict_and_approval_to_the_merged_commit(
    bundle, merge, verdict, approval, failing
):
    merged = {"target": "main", "change": "c", "tested": "c", "tree": "t", "tested_tree": "t"} | merge
    approved = {"action": "merge", "state": "consumed", "target": "main", "commit": "c", "suspect": False}
    records = [
        {"kind": "verdict", "payload": {"head": "c", "verdict": "proven"} | verdict},
        {"kind": "merge", "payload": merged},
    ]
    run = bundle | {"evidence": bundle["evidence"] + records, "approvals": [approved | approval]}
    assert [name for name, result in quality_gates(run, True).items() if result == "failed"] == failing
