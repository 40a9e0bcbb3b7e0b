"""What changed among a repository's issues and pull requests since the last look."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from agents.forge.github.api import Api
from agents.forge.github.events import Touched, touched
from agents.forge.github.shapes import IssueEvent, Listed
from config.value import Value

# The list is served from replicas, so a change can appear after a later one has.
_OVERLAP = timedelta(minutes=5)
_PAGE = 30


class Cursor(Value):
    newest: datetime = datetime.fromtimestamp(0, UTC)
    seen: Mapping[int, str] = {}
    """How each item within the overlap looked, since two changes can share one second."""


class Past(Value):
    """Where the repository stood when the team began. Nothing up to here starts work."""

    number: int
    event: int


async def begin(api: Api) -> tuple[Past, Cursor]:
    updated = await api.get("/issues", list[Listed], state="all", sort="updated", per_page=_PAGE)
    created = await api.get("/issues", list[Listed], state="all", sort="created", per_page=1)
    events = await api.get("/issues/events", list[IssueEvent], per_page=1)
    past = Past(number=created[0].number if created else 0, event=events[0].id if events else 0)
    return past, _cursor(Cursor(), updated)


async def poll(api: Api, cursor: Cursor) -> tuple[list[Touched], Cursor]:
    """Oldest first. When nothing has changed, this is one request that costs no quota."""
    horizon = cursor.newest - _OVERLAP
    recent: dict[int, Listed] = {}
    async for page in api.pages("/issues", list[Listed], state="all", sort="updated", per_page=_PAGE):
        recent = {item.number: item for item in page if item.updated_at >= horizon} | recent
        if not page or page[-1].updated_at < horizon:
            break
    items = sorted(recent.values(), key=lambda item: (item.updated_at, item.number))
    news = [touched(item) for item in items if cursor.seen.get(item.number) != _look(item)]
    return news, _cursor(cursor, items)


def _cursor(before: Cursor, items: list[Listed]) -> Cursor:
    newest = max([before.newest, *(item.updated_at for item in items)])
    seen = {item.number: _look(item) for item in items if item.updated_at >= newest - _OVERLAP}
    return Cursor(newest=newest, seen=seen)


def _look(item: Listed) -> str:
    return f"{item.updated_at.timestamp():.0f} {item.open:d}{item.labelled:d}"
