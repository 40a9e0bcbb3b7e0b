"""What a worker is told about a job, and how the same job is known again after a restart."""

import hashlib
import json
from typing import Any

from agents.jobs.job import Giving
from agents.jobs.line import Payer
from agents.jobs.wire import order_for
from config.coders import CoderSettings
from config.settings import Settings
from storage.teams import Team


def remote_order(team: Team, job: Giving[object], settings: Settings) -> dict[str, Any]:
    """Of the secrets, it holds the models' keys if the job calls one, and what its own set-up is given."""
    order = order_for(None, job)
    shared = (
        team.models.over(settings).model_dump(include={*CoderSettings.model_fields}) if job.spends else {}
    )
    named = order["job"].get("recipe", {}).get("credentials", ())
    shared["registry_credentials"] = {k: v for k, v in settings.registry_credentials.items() if k in named}
    # A source's address may hold a password.
    return order | {"settings": shared, "team": _digest([team.id, team.source])}


def name_of(order: dict[str, Any], payer: Payer | None) -> str:
    """Remarks are left out: a step that starts again has those in its job that before were told to it."""
    job = json.loads(json.dumps(order["job"]), object_hook=_without_remarks)
    return _digest([order["team"], payer and payer.model_dump(), order["start"], job])


def remarks_in(plain: object) -> list[object]:
    """Those that a job was made with."""
    match plain:
        case {"remarks": list(remarks)}:
            return list(remarks)
        case dict():
            return next(filter(None, map(remarks_in, plain.values())), [])
    return []


def _without_remarks(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"remarks": []} if isinstance(fields.get("remarks"), list) else fields


def _digest(plain: object) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()
