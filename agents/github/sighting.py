"""One of our own pull requests, as it stands now."""

from dataclasses import dataclass

from agents.forge.github.api import Api
from agents.forge.github.checks import Check, Checks, CheckState, commit_checks, newly_failed
from agents.forge.github.merging import is_queued
from agents.forge.github.pulls import ChangeRequest, change_requests, read_pull
from agents.forge.github.shapes import Pull
from storage import chain


@dataclass(frozen=True)
class Sighting:
    pull: Pull
    checks: Checks
    requests: tuple[ChangeRequest, ...] = ()
    queued: bool = False

    @property
    def digest(self) -> str:
        """Differs whenever there may be something new to do."""
        pull = self.pull
        checks = [[check.name, check.state.value, check.url] for check in self.checks.all]
        state = [pull.state, pull.head.sha, pull.base.ref, pull.mergeable_state, pull.draft, self.queued]
        return chain.digest([state, sorted(checks), [str(request.id) for request in self.requests]])[:16]


async def sight(api: Api, number: int) -> Sighting:
    pull = await read_pull(api, number)
    if not pull.open:
        return Sighting(pull, Checks(commit=pull.head.sha))
    checks, requests = await commit_checks(api, pull.head.sha), await change_requests(api, number)
    return Sighting(pull, checks, tuple(requests), await is_queued(api, pull))


async def failures(api: Api, checks: Checks, base: str, must_pass: tuple[str, ...]) -> list[Check]:
    """Those that the base didn't have, and those that the card set out to mend."""
    failed = checks.that_are(CheckState.FAILED)
    new = newly_failed(checks, await commit_checks(api, base)) if failed else []
    return [check for check in failed if check.name in new or check.name in must_pass]
