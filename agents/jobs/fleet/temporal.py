"""All that Temporal is asked. A job's history holds its random id and counts of its spending, no more."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError
from temporalio.common import Priority, RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from config.jobs import JobSettings
from config.problem import Problem, Transient

ACTIVITY = "patchroom-shift"
# The type of failure of a worker that cannot do the job, whose message is for the room.
UNFIT = "Unfit"

_CALL_SECONDS = 10
_LOWEST_PRIORITY = 5
_LONGEST_SHIFT = timedelta(days=1)
_LONGEST_POSTING = timedelta(days=7)
# A worker asks for work again at least once a minute.
_POLLED_WITHIN = 75


def light(queue: str) -> str:
    """Searches have slots of their own. A coder may be waiting for one, in the last of the others."""
    return f"{queue}/light"


def no_worker(queue: str) -> str:
    return f"No worker serves the queue {queue}. Start one: patchroom worker --queue {queue}"


@dataclass(frozen=True)
class Placing:
    """`ahead` is how many of the team's jobs are already out."""

    queue: str
    heavy: bool
    team: int
    ahead: int


@workflow.defn(name="patchroom-job", sandboxed=False)
class JobWorkflow:
    @workflow.run
    async def run(self, queue: str, heartbeat: int) -> None:
        """The bots count the workers that a job loses, and end it when there are too many."""
        await workflow.execute_activity(
            ACTIVITY,
            task_queue=queue,
            start_to_close_timeout=_LONGEST_SHIFT,
            heartbeat_timeout=timedelta(seconds=heartbeat),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=10)),
        )


@dataclass(frozen=True)
class Standing:
    """Times are in seconds since 1970."""

    open: bool
    held_since: float | None = None
    refusal: str = ""
    refused_at: float = 0


class Temporal:
    """Every call raises `Transient`, with the remedy, when Temporal does not answer or refuses."""

    def __init__(self, client: Client, settings: JobSettings) -> None:
        self.client = client
        self._settings = settings

    @classmethod
    async def connect(cls, settings: JobSettings, *, lazy: bool) -> "Temporal":
        async with _explained(settings):
            client = await Client.connect(
                settings.temporal,
                namespace=settings.namespace,
                api_key=settings.api_key.get_secret_value().strip() if settings.api_key else None,
                tls=_tls(settings),
                lazy=lazy,
            )
        return cls(client, settings)

    async def submit(self, id: str, placing: Placing) -> None:
        # Few servers have fairness turned on, so a team with little under way also gets a higher priority.
        rank = min(1 + (placing.ahead.bit_length() + 1) // 2, _LOWEST_PRIORITY)
        queue = placing.queue
        async with _explained(self._settings):
            with suppress(WorkflowAlreadyStartedError):
                await self.client.start_workflow(
                    JobWorkflow.run,
                    args=[queue if placing.heavy else light(queue), self._settings.heartbeat],
                    id=id,
                    task_queue=queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    execution_timeout=_LONGEST_POSTING,
                    priority=Priority(rank, fairness_key=f"team-{placing.team}"),
                )

    async def standing(self, id: str) -> Standing:
        async with _explained(self._settings), _unless_gone():
            found = await self.client.get_workflow_handle(id).describe()
            for activity in found.raw_description.pending_activities:
                held = activity.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED
                unfit = activity.last_failure.application_failure_info.type == UNFIT
                return Standing(
                    open=found.status is WorkflowExecutionStatus.RUNNING,
                    held_since=activity.last_started_time.seconds if held else None,
                    refusal=activity.last_failure.message if unfit else "",
                    refused_at=activity.last_attempt_complete_time.ToMilliseconds() / 1000,
                )
            return Standing(open=found.status is WorkflowExecutionStatus.RUNNING)
        return Standing(open=False)

    async def has_workers(self, queue: str) -> bool:
        """A worker whose slots are full stops asking for activities, but not for workflows."""
        request = DescribeTaskQueueRequest(
            namespace=self._settings.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        async with _explained(self._settings):
            pollers = (await self.client.workflow_service.describe_task_queue(request)).pollers
        return any(time.time() - poller.last_access_time.seconds < _POLLED_WITHIN for poller in pollers)

    async def end(self, id: str, patience: int) -> None:
        """Waits that long for its worker to finish. A cancellation would need a worker to carry it out."""
        handle = self.client.get_workflow_handle(id)
        async with _explained(self._settings, patience), _unless_gone():
            try:
                with suppress(WorkflowFailureError):
                    await asyncio.wait_for(handle.result(), patience)
            except TimeoutError:
                await handle.terminate(reason="The bots no longer want it.")


def _tls(settings: JobSettings) -> TLSConfig | bool:
    try:
        files = settings.tls_ca, settings.tls_cert, settings.tls_key
        ca, cert, key = (file.read_bytes() if file else None for file in files)
    except OSError as error:
        raise Problem(f"Can't read {error.filename}, which `jobs` names: {error.strerror}.") from None
    if settings.tls or settings.api_key or ca or cert:
        return TLSConfig(server_root_ca_cert=ca, client_cert=cert, client_private_key=key)
    return False


@asynccontextmanager
async def _unless_gone() -> AsyncIterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise


@asynccontextmanager
async def _explained(settings: JobSettings, more_seconds: int = 0) -> AsyncIterator[None]:
    where = f"Temporal at {settings.temporal}"
    try:
        async with asyncio.timeout(_CALL_SECONDS + more_seconds):
            yield
    # A failure to connect is a plain RuntimeError.
    except (RPCError, RuntimeError, TimeoutError) as error:
        status = error.status if isinstance(error, RPCError) else None
        if status is RPCStatusCode.NOT_FOUND:
            remedy = f"has no namespace {settings.namespace}. Check `jobs.namespace`"
        elif status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
            remedy = "refused us. Check `jobs.api_key` and `jobs.namespace`"
        elif "certificate" in str(error).lower():
            remedy = "did not agree on certificates. Check `jobs.tls_ca` and `jobs.tls_cert`"
        else:
            remedy = "isn't answering. Check that it runs, and the address, TLS and API key in `jobs`"
        raise Transient(f"{where} {remedy}.") from error
