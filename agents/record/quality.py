"""The quality gates, worked out from a bundle's own contents, both when it is made and when it is checked."""

from collections import defaultdict

from agents.record.bundle import GateResult
from storage.table import Json


def quality_gates(bundle: Json, chain_valid: bool) -> dict[str, GateResult]:
    payloads: dict[str, list[Json]] = defaultdict(list)
    for record in bundle["evidence"]:
        payloads[record["kind"]].append(record["payload"])
    state = bundle["run"]["state"]
    unfinished: GateResult = (
        "failed" if state in ("verifying", "succeeded", "failed", "cancelled") else "pending"
    )
    published: GateResult = (
        "passed"
        if payloads["proof_publication"]
        else "not_applicable"
        if state in ("failed", "cancelled")
        else "pending"
    )
    always: dict[str, GateResult] = {
        "steps_closed": "passed" if all(step["ended_at"] for step in bundle["steps"]) else unfinished,
        "chain_valid": _result(chain_valid),
    }
    if any(request.get("kind") == "review" for request in payloads["request"]):
        reviewed = "passed" if payloads["review_publication"] else unfinished
        return always | {"review_published": reviewed, "proof_published": published}
    merge = next(iter(payloads["merge"]), None)
    no_merge: GateResult = "not_applicable" if unfinished == "failed" else "pending"
    return always | {
        "verdict_for_merged_commit": _result(_judged(merge, payloads, bundle)) if merge else no_merge,
        "ci_for_merged_commit": _ci(merge, payloads["ci"]) if merge else no_merge,
        "approval_consumed": _consumed(merge, bundle) if merge else no_merge,
        "runbook_written": "passed"
        if payloads["runbook"]
        else "failed"
        if bundle["run"]["ended_at"]
        else "pending",
        "proof_published": published,
    }


def _result(holds: bool) -> GateResult:
    return "passed" if holds else "failed"


def _consumed(merge: Json, bundle: Json) -> GateResult:
    """`by` names a person who merged on GitHub itself, where the room's approval plays no part."""
    return "not_applicable" if merge.get("by") else _result(bool(_approval(merge, bundle)))


def _approval(merge: Json, bundle: Json) -> Json | None:
    wanted = ("merge", "consumed", merge.get("target"), merge.get("change"))
    return next(
        (a for a in bundle["approvals"] if (a["action"], a["state"], a["target"], a["commit"]) == wanted),
        None,
    )


def _judged(merge: Json, payloads: dict[str, list[Json]], bundle: Json) -> bool:
    """The merged tree is the tested one, and its verdict is good, or suspect and approved as such."""
    verdicts = [p.get("verdict") for p in payloads["verdict"] if p.get("head") == merge.get("tested")]
    approval = _approval(merge, bundle)
    allowed = ("proven", "passed", "suspect") if approval and approval["suspect"] else ("proven", "passed")
    return bool(verdicts) and verdicts[-1] in allowed and merge.get("tree") == merge.get("tested_tree")


def _ci(merge: Json, reports: list[Json]) -> GateResult:
    """A repository with no CI of its own has no `ci` records."""
    if not reports or reports[-1].get("state") == "none":
        return "not_applicable"
    merged = (merge.get("change"), merge.get("tested"), merge.get("head", merge.get("tested")))
    green = reports[-1].get("state") == "green" and reports[-1].get("commit") in merged
    return "not_applicable" if merge.get("by") and not green else _result(green)
