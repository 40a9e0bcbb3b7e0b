"""CI on one commit: Actions, other apps' check runs and commit statuses, as one list."""

import asyncio
from collections.abc import Collection, Sequence
from enum import StrEnum
from urllib.parse import quote

from agents.forge.github.api import Api
from agents.forge.github.logs import LONGEST_CUT, cut_log
from agents.forge.github.shapes import Shape, Text
from agents.forge.refusals import NotYet, Pending, Refused
from config.redaction import start_of
from config.value import Value

_LOG_TAIL = 4 * 2**20
_MOST_LOGS = 3

# Workflows that react to issues, comments and the like also run at the branch's tip, but don't test it.
_ON_BRANCH = frozenset({"push", "schedule", "workflow_dispatch", "workflow_run"})
_ON_PULL = _ON_BRANCH | {"pull_request", "pull_request_target"}


class CheckState(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    PENDING = "pending"
    STOPPED = "stopped"
    """Cancelled, or held for a person. No change to the code would help."""


class Check(Value):
    name: str
    state: CheckState
    url: str = ""
    summary: str = ""
    job: int | None = None
    workflow: str = ""

    @property
    def group(self) -> str:
        """Which of a workflow's jobs fails first can differ from run to run."""
        return self.workflow or self.name


class Checks(Value):
    commit: str
    all: tuple[Check, ...] = ()

    def that_are(self, state: CheckState) -> list[Check]:
        return [check for check in self.all if check.state is state]

    def names(self, state: CheckState) -> list[str]:
        return sorted({check.name for check in self.that_are(state)})

    def groups(self, state: CheckState) -> set[str]:
        return {check.group for check in self.that_are(state)}


class _Status(Shape):
    context: str
    state: str
    description: Text = ""
    target_url: Text = ""


class _Statuses(Shape):
    sha: str
    statuses: list[_Status]


class _Work(Shape):
    id: int
    name: Text = ""
    status: Text = ""
    conclusion: Text = ""
    html_url: Text = ""

    @property
    def state(self) -> CheckState:
        if self.status != "completed":
            return CheckState.PENDING
        if self.conclusion in ("success", "neutral", "skipped"):
            return CheckState.PASSED
        failed = self.conclusion in ("failure", "timed_out", "startup_failure")
        return CheckState.FAILED if failed else CheckState.STOPPED


class _Workflow(_Work):
    workflow_id: int
    event: str


class _Workflows(Shape):
    workflow_runs: list[_Workflow]


class _Jobs(Shape):
    jobs: list[_Work]


class _App(Shape):
    slug: str = ""


class _Output(Shape):
    title: Text = ""
    summary: Text = ""


class _CheckRun(_Work):
    app: _App | None = None
    output: _Output = _Output()


class _CheckRuns(Shape):
    check_runs: list[_CheckRun]


def newly_failed(head: Checks, base: Checks) -> list[str]:
    """Passing means no failure that the base didn't have."""
    return [name for name in head.names(CheckState.FAILED) if name not in base.names(CheckState.FAILED)]


def require_finished(pull: int, checks: Checks) -> None:
    if pending := checks.names(CheckState.PENDING):
        raise Pending(f"Pull request #{pull} waits for its checks: {', '.join(pending)}.")
    if stopped := checks.names(CheckState.STOPPED):
        raise NotYet(
            f"Pull request #{pull} has checks that didn't run: {', '.join(stopped)}. Run them on GitHub."
        )


async def branch_checks(api: Api, branch: str) -> Checks:
    return await _checks(api, f"heads/{quote(branch)}", _ON_BRANCH)


async def commit_checks(api: Api, commit: str) -> Checks:
    return await _checks(api, commit, _ON_PULL)


async def _checks(api: Api, ref: str, events: Collection[str]) -> Checks:
    pages = [page async for page in api.pages(f"/commits/{ref}/status", _Statuses)]
    commit = pages[0].sha
    states = {"success": CheckState.PASSED, "pending": CheckState.PENDING}
    checks = [
        Check(
            name=status.context,
            state=states.get(status.state, CheckState.FAILED),
            url=status.target_url,
            summary=status.description,
        )
        for page in pages
        for status in page.statuses
    ]
    # Fine-grained tokens can't read check runs, so Actions is asked directly. That also shows a workflow
    # as pending between two of its jobs.
    checks += await _actions(api, commit, events)
    checks += [
        Check(
            name=run.name,
            state=run.state,
            url=run.html_url,
            summary=start_of(f"{run.output.title}\n{run.output.summary}".strip(), LONGEST_CUT),
        )
        for page in await api.optional_pages(f"/commits/{commit}/check-runs", _CheckRuns)
        for run in page.check_runs
        if not run.app or run.app.slug != "github-actions"
    ]
    return Checks(commit=commit, all=tuple(checks))


async def _actions(api: Api, commit: str, events: Collection[str]) -> list[Check]:
    try:
        pages = [page async for page in api.pages("/actions/runs", _Workflows, head_sha=commit)]
    except Refused as refusal:
        # An Enterprise Server may have no Actions at all.
        if refusal.status != 404:
            raise
        return []
    runs = sorted((run for page in pages for run in page.workflow_runs), key=lambda run: run.id)
    checks = []
    for run in {(run.workflow_id, run.event): run for run in runs if run.event in events}.values():
        jobs = []
        if run.state is CheckState.FAILED:
            jobs = [
                job async for page in api.pages(f"/actions/runs/{run.id}/jobs", _Jobs) for job in page.jobs
            ]
        checks += [
            Check(
                name=f"{run.name} / {job.name}",
                state=job.state,
                url=job.html_url,
                job=job.id,
                workflow=run.name,
            )
            for job in jobs
            if job.state is CheckState.FAILED
        ] or [Check(name=run.name, state=run.state, url=run.html_url)]
    return checks


async def failure_report(api: Api, failed: Sequence[Check]) -> str:
    """What the failing checks said, for a person or a fixer."""
    parts = [f"{check.name} failed:\n{await _said(api, check)}".strip() for check in failed[:_MOST_LOGS]]
    if others := [check.name for check in failed[_MOST_LOGS:]]:
        parts.append(f"Also failed: {', '.join(others)}"[:LONGEST_CUT])
    return "\n\n".join(parts)


async def _said(api: Api, check: Check) -> str:
    if check.job is None:
        return check.summary
    try:
        log = await api.tail(f"/actions/jobs/{check.job}/logs", _LOG_TAIL)
    except Refused as refusal:
        if refusal.status not in (404, 410):
            raise
        return "GitHub no longer has its log."
    return await asyncio.to_thread(cut_log, log)
