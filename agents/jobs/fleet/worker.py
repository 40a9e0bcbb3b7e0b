"""`patchroom worker`: takes jobs from one of Temporal's queues, until it is cancelled."""

import asyncio
import logging
import socket
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from agents.jobs.fleet import copies
from agents.jobs.fleet.link import Unfit, shared_key, tls_context
from agents.jobs.fleet.shift import Shift, Station, Totals
from agents.jobs.fleet.temporal import ACTIVITY, UNFIT, JobWorkflow, Temporal, light
from agents.jobs.slots import LIGHT_JOBS_AT_ONCE
from agents.traces.exporting import exporting
from agents.workspace.sandbox import sandbox_problem
from config.home import Home
from config.problem import Problem, as_problem
from config.redaction import Redactor
from config.settings import Settings

_DRAIN = timedelta(seconds=4)
_PRUNE_EVERY = 3600

_log = logging.getLogger(__name__)


async def serve(home: Home, settings: Settings, redactor: Redactor, ready: Callable[[], None]) -> None:
    """When cancelled, it gives its jobs a few seconds to finish, and hands the rest back."""
    jobs = settings.jobs
    station = Station(home, settings, tls_context(shared_key(home, jobs), server=False), redactor)
    if settings.sandbox != "none" and (problem := sandbox_problem()):
        raise Problem(problem)
    temporal = await Temporal.connect(jobs, lazy=False)
    # Only for its clear message, if the namespace or the API key is wrong.
    await temporal.has_workers(jobs.queue)

    @activity.defn(name=ACTIVITY)
    async def shift() -> None:
        await _work_a_shift(station)

    make = partial(
        Worker,
        temporal.client,
        activities=[shift],
        # A cached workflow would wait for this worker after it is lost, and there is little to replay.
        max_cached_workflows=0,
        disable_eager_activity_execution=True,
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        graceful_shutdown_timeout=_DRAIN,
    )
    heavy = make(
        task_queue=jobs.queue, workflows=[JobWorkflow], max_concurrent_activities=settings.jobs_at_once
    )
    searches = make(task_queue=light(jobs.queue), max_concurrent_activities=LIGHT_JOBS_AT_ONCE)
    async with exporting(redactor), heavy, searches:
        try:
            ready()
            await _keep_pruning(home)
        finally:
            await asyncio.gather(heavy.shutdown(), searches.shutdown())


async def _keep_pruning(home: Home) -> None:
    while True:
        try:
            await copies.prune(home)
        except Exception as error:
            as_problem(error)
        await asyncio.sleep(_PRUNE_EVERY)


async def _work_a_shift(station: Station) -> None:
    info = activity.info()
    assert info.workflow_id and info.heartbeat_timeout, "JobWorkflow starts it"
    heartbeat = info.heartbeat_timeout.total_seconds()
    # Heartbeats carry the spending, which so outlives a worker that is lost while the bots are away.
    totals: Totals = next(iter(info.heartbeat_details), {})

    def beat() -> None:
        activity.heartbeat(totals)

    async def keep_beating() -> None:
        while True:
            beat()
            await asyncio.sleep(heartbeat / 6)

    beating = asyncio.create_task(keep_beating())
    try:
        await Shift(station, info.workflow_id, info.attempt, totals, beat).see_through(patience=heartbeat / 2)
    except Unfit as why:
        raise ApplicationError(f"The worker on {socket.gethostname()} {why}", type=UNFIT) from None
    except Exception as error:
        # The cause may quote the job, so it stays out of the history.
        _log.warning("Could not work on a job: %s", as_problem(error))
        raise ApplicationError(f"See patchroom.log on {socket.gethostname()}.") from None
    finally:
        beating.cancel()
