"""Makes a run's signed proof bundle."""

from agents.record.bundle import Bundle, signed_part
from agents.record.quality import quality_gates
from agents.record.signing import Signer
from storage import approvals, chain, evidence, steps, teams
from storage.approvals import Approval
from storage.database import Tx
from storage.runs import Run
from storage.table import Json


def file_name(card: str) -> str:
    return f"proof-{card}.json"


def export_bundle(tx: Tx, run: Run, signer: Signer) -> Bundle:
    team = teams.get(tx, run.team)
    records = [dict(record) for record in evidence.whole(tx, evidence.run_chain(run.id))]
    request = records[0]["payload"]
    last = {record["kind"]: record["payload"] for record in records}
    about = run.model_dump(
        mode="json", include={"id", "card", "requester", "state", "started_at", "ended_at", "usage"}
    )
    about |= {
        "title": request["title"],
        "team": team.name,
        "repository": request["repository"],
        "trace_id": run.trace_id,
        "graph_revision": run.graph.revision,
        "policy": request["policy"],
    }
    bundle: Json = {
        "format": "patchroom-proof/1",
        "run": about,
        "steps": [step.model_dump(mode="json", exclude={"run"}) for step in steps.of_run(tx, run.id)],
        "approvals": [_approval(tx, approval) for approval in approvals.of_run(tx, run.id)],
        "evidence": records,
        "pull_request": last.get("pull_request"),
        "ci": last.get("ci"),
        "integrity": {
            "chain_version": chain.VERSION,
            "records": len(records),
            "head": records[-1]["hash"],
            "public_key": signer.public_key,
        },
    }
    bundle["quality_gates"] = quality_gates(bundle, chain.first_fault(records) is None)
    bundle["integrity"]["signature"] = signer.sign(signed_part(bundle))
    return Bundle.model_validate(bundle)


def _approval(tx: Tx, approval: Approval) -> Json:
    shown = {"id", "action", "target", "state", "suspect", "requested_at", "expires_at"}
    votes = [vote.model_dump(mode="json", exclude={"approval"}) for vote in approvals.votes(tx, approval.id)]
    return approval.model_dump(mode="json", include=shown) | {"commit": approval.sha, "votes": votes}
