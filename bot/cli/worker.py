"""`patchroom worker`."""

from typing import Annotated

import typer

from bot.cli.options import HomeOption, home_at
from bot.cli.up import until_stopped
from config.problem import Problem


def worker(
    home: HomeOption = None,
    queue: Annotated[
        str | None, typer.Option(metavar="NAME", help="The queue to serve. Default: `jobs.queue`.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many at once. Default: `jobs_at_once`.")
    ] = None,
) -> None:
    """Run gates and coders for bots that use Temporal, until Ctrl-C or SIGTERM."""
    from agents.jobs.extra import require_temporal
    from config.jobs import checked_queue
    from config.log import start_log
    from config.redaction import Redactor
    from config.settings import load_settings

    require_temporal()
    from agents.jobs.fleet.worker import serve

    place = home_at(home)
    settings = load_settings(place)
    if not settings.jobs.temporal:
        raise Problem(
            f"A worker needs Temporal's address. Add to {place.settings}: jobs: {{temporal: HOST:PORT}}"
        )
    try:
        queue = checked_queue(queue or settings.jobs.queue)
    except ValueError as error:
        raise Problem(f"For --queue, {error}.") from None
    settings = settings.but(jobs=settings.jobs.but(queue=queue), jobs_at_once=jobs or settings.jobs_at_once)
    redactor = Redactor(settings.secrets())
    start_log(place, redactor)
    ready = f"ready: takes {settings.jobs_at_once} at once from the queue {queue} at {settings.jobs.temporal}"
    until_stopped(serve(place, settings, redactor, lambda: print(ready, flush=True)))
