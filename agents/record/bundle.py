"""The proof bundle's format. docs/proof-bundle.schema.json is made from it."""

from typing import Annotated, Any, Literal

import rfc8785
from pydantic import Field, StringConstraints

from config.value import Value
from storage.evidence import Record
from storage.table import Json

GateResult = Literal["passed", "failed", "pending", "not_applicable"]
Hex32 = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]


class BundledRun(Value):
    id: int
    card: str
    title: str
    team: str
    repository: str
    requester: str
    state: str
    started_at: int = Field(description="Milliseconds since 1970, like every time here.")
    ended_at: int | None
    trace_id: str = Field(pattern="^[0-9a-f]{32}$", description="Of the run's OpenTelemetry trace.")
    graph_revision: str
    policy: Json
    usage: Json


class BundledStep(Value):
    id: int
    member: str
    outcome: str | None
    started_at: int
    ended_at: int | None


class BundledVote(Value):
    person: str
    choice: str
    note: str
    event: str
    encrypted: bool
    at: int


class BundledApproval(Value):
    id: int
    action: str
    target: str
    commit: str
    state: str
    suspect: bool
    requested_at: int
    expires_at: int
    votes: list[BundledVote]


class Integrity(Value):
    chain_version: Literal[1]
    records: int
    head: Hex32 = Field(description="The hash of the last record of the evidence.")
    public_key: Hex32 = Field(description="The signer's Ed25519 key.")
    signature: str = Field(
        pattern="^[0-9a-f]{128}$",
        description="Over the RFC 8785 form of the bundle less this and `evidence`, which `head` binds.",
    )


class Bundle(Value):
    """One run of Patchroom, with all that is needed to check it offline."""

    format: Literal["patchroom-proof/1"]
    run: BundledRun
    steps: list[BundledStep]
    approvals: list[BundledApproval]
    evidence: list[Record]
    pull_request: Json | None = Field(description="The last `pull_request` record's payload.")
    ci: Json | None = Field(description="The last `ci` record's payload.")
    quality_gates: dict[str, GateResult]
    integrity: Integrity

    def text(self) -> str:
        return self.model_dump_json(indent=1)


def signed_part(bundle: dict[str, Any]) -> bytes:
    integrity = {name: value for name, value in bundle["integrity"].items() if name != "signature"}
    return rfc8785.dumps({k: v for k, v in bundle.items() if k != "evidence"} | {"integrity": integrity})
