"""What every kind of worker does with a job, and the job's end of its channel."""

import asyncio
import itertools
import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from agents.jobs.channel import Remark, Usage
from agents.jobs.job import Site
from agents.jobs.wire import Send, packed, unpacked
from agents.workspace.workspace import Workspace
from config.log import about
from config.problem import as_problem
from config.redaction import Redactor
from config.settings import Settings
from config.team_models import TeamModels


class WiredChannel:
    def __init__(self, send: Send) -> None:
        self.send = send
        self.unread: list[Remark] = []
        self.unanswered: dict[int, tuple[dict[str, object], asyncio.Future[dict[str, Any]]]] = {}
        self._numbers = itertools.count()

    def progress(self, doing: str) -> None:
        self.send(progress=doing)

    async def may_spend(self) -> bool:
        return bool(await self._request(may_spend=True))

    def spent(self, usage: Usage) -> None:
        self.send(spent=usage)

    def remarks(self) -> list[Remark]:
        remarks, self.unread = self.unread, []
        return remarks

    async def ask(self, topic: str, question: JsonValue) -> JsonValue:
        return await self._request(ask=topic, question=question)

    def answered(self, message: dict[str, Any]) -> None:
        if (waiting := self.unanswered.get(message["number"])) and not waiting[1].done():
            waiting[1].set_result(message)

    async def _request(self, **request: object) -> JsonValue:
        number = request["number"] = next(self._numbers)
        self.unanswered[number] = request, asyncio.get_running_loop().create_future()
        try:
            self.send(**request)
            reply = await self.unanswered[number][1]
        finally:
            del self.unanswered[number]
        if "problem" in reply:
            raise unpacked(reply)
        answer: JsonValue = reply["answer"]
        return answer


def workspace_at(folder: Path, settings: Settings) -> Workspace:
    credentials = {name: secret.get_secret_value() for name, secret in settings.registry_credentials.items()}
    return Workspace(
        folder,
        sandboxed=settings.sandbox != "none",
        credentials=credentials,
        redactor=Redactor(settings.secrets()),
    )


async def perform(order: dict[str, Any], site: Site) -> dict[str, object]:
    """The job's last message: its result, or its problem."""
    with about(**order["subject"]):
        try:
            job = pkgutil.resolve_name(order["start"]).model_validate(order["job"])
            if order["models"]:
                site = replace(site, settings=TeamModels(**order["models"]).over(site.settings))
            await job.prepare(site)
            return {"result": await job.run(site)}
        except Exception as error:
            return packed(as_problem(error))
