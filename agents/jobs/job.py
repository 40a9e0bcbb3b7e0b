"""What a job is."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from pydantic import TypeAdapter

from agents.jobs.channel import Channel
from config.home import Home
from config.settings import Settings
from config.value import Value

if TYPE_CHECKING:
    from agents.forge.forge import Forge
    from agents.workspace.workspace import Workspace

R_co = TypeVar("R_co", covariant=True)


@dataclass(frozen=True)
class Site:
    """What the worker gives a job."""

    home: Home
    settings: Settings
    channel: Channel
    _workspace: "Workspace | None" = None
    _forge: "Forge | None" = None

    @property
    def workspace(self) -> "Workspace":
        assert self._workspace, "only a team's job has a workspace"
        return self._workspace

    @property
    def forge(self) -> "Forge":
        assert self._forge, "only a team's job on the bots' machine has a forge"
        return self._forge


class Job(Value):
    """A subclass has `async def run(self, site)`, which imports what it needs: only the worker calls it."""

    # A heavy job takes one of the bounded slots, and its result is kept so that a restart won't repeat it.
    heavy: ClassVar[bool] = False
    # It calls a model, so it is metered and needs budget.
    spends: ClassVar[bool] = False
    # It needs only the commits that it names, and no forge, so a Temporal worker can run it for a team.
    remote: ClassVar[bool] = False
    # The team's other jobs are stopped before this one starts.
    alone: ClassVar[bool] = False

    async def prepare(self, site: Site) -> None:
        """Comes before `run`, for imports that are too slow to make on the worker's event loop."""


class Giving(Protocol[R_co]):
    """A job, seen by the type of its result."""

    heavy: ClassVar[bool]
    spends: ClassVar[bool]
    alone: ClassVar[bool]
    remote: ClassVar[bool]

    async def run(self, site: Site) -> R_co: ...

    def model_dump_json(self) -> str: ...


@cache
def result_type(job: Any) -> TypeAdapter[Any]:
    return TypeAdapter(job.run.__annotations__["return"])
