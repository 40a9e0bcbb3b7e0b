"""Merging a pull request as the repository's own rules allow, and never around them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from agents.forge.github.api import Api
from agents.forge.github.pulls import change_requests
from agents.forge.github.shapes import Pull, Shape
from agents.forge.refusals import NotYet, Pending, Refused

_READY = (
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }"
)
# Workflows that skip drafts count as passed until their real runs have been registered.
_CHECKS_RESTART_WITHIN = timedelta(seconds=30)


class _Context(Shape):
    context: str


class _Parameters(Shape):
    allowed_merge_methods: tuple[str, ...] = ()
    required_approving_review_count: int = 0
    required_review_thread_resolution: bool = False
    required_status_checks: tuple[_Context, ...] = ()


class _Rule(Shape):
    type: str
    parameters: _Parameters = _Parameters()


class _Happening(Shape):
    event: str = ""
    created_at: datetime | None = None


class _Merged(Shape):
    sha: str


async def is_queued(api: Api, pull: Pull) -> bool:
    return (await _latest(api, pull, "_merge_queue")).event == "added_to_merge_queue"


async def has_queue(api: Api, pull: Pull) -> bool:
    return any(rule.type == "merge_queue" for rule in await _rules(api, pull))


def queued(pull: Pull) -> Pending:
    return Pending(f"Pull request #{pull.number} is in the merge queue.")


async def merge_pull(api: Api, pull: Pull, methods: Sequence[str]) -> str:
    """Merges exactly the head that `pull` shows, by the first of `methods` that is allowed."""
    if pull.draft:
        await api.graphql(_READY, id=pull.node_id)
        raise Pending
    readied = await _latest(api, pull, "ready_for_review")
    if readied.created_at and datetime.now(UTC) - readied.created_at < _CHECKS_RESTART_WITHIN:
        raise Pending
    rules = await _rules(api, pull)
    # An administrator's token could merge all the same, so GitHub's refusal can't be relied on.
    if pull.mergeable_state == "blocked":
        raise NotYet(f"Pull request #{pull.number} waits for {await _awaited(api, pull, rules)}.")
    if pull.mergeable_state not in ("clean", "has_hooks", "unstable"):
        raise Pending
    if await has_queue(api, pull):
        raise await _enqueue(api, pull)
    refusal = NotYet(
        f"No merge method is allowed on {pull.base.ref}. Allow one in the repository's settings."
    )
    for method in await _allowed(api, methods, rules):
        try:
            path = f"/pulls/{pull.number}/merge"
            return (await api.write("PUT", path, _Merged, sha=pull.head.sha, merge_method=method)).sha
        except Refused as refused:
            if refused.status == 409:
                raise Pending from None
            if refused.status != 405:
                raise
            refusal = NotYet(str(refused))
            # Only administrators can read classic protection, which may ask for the queue or another method.
            if "merge queue" in str(refused):
                raise await _enqueue(api, pull) from None
            if "allowed" not in str(refused):
                break
    raise refusal


async def _rules(api: Api, pull: Pull) -> list[_Rule]:
    pages = await api.optional_pages(f"/rules/branches/{quote(pull.base.ref)}", list[_Rule])
    return [rule for page in pages for rule in page]


async def _allowed(api: Api, methods: Sequence[str], rules: Sequence[_Rule]) -> list[str]:
    about = await api.about()
    allowed = {
        "merge": about.allow_merge_commit and all(rule.type != "required_linear_history" for rule in rules),
        "squash": about.allow_squash_merge,
        "rebase": about.allow_rebase_merge,
    }
    return [
        method
        for method in methods
        if allowed[method]
        and all(method in (rule.parameters.allowed_merge_methods or methods) for rule in rules)
    ]


async def _awaited(api: Api, pull: Pull, rules: Sequence[_Rule]) -> str:
    if requests := await change_requests(api, pull.number):
        return f"{', '.join(request.person for request in requests)} to accept the changes on GitHub"
    needs = []
    if reviews := max((rule.parameters.required_approving_review_count for rule in rules), default=0):
        needs.append(f"{reviews} approving review{'s' * (reviews > 1)} on GitHub")
    if any(rule.parameters.required_review_thread_resolution for rule in rules):
        needs.append("resolved conversations")
    needs += [
        f"the check {check.context}" for rule in rules for check in rule.parameters.required_status_checks
    ]
    return f"what protects {pull.base.ref}: {', '.join(needs) or 'a required review or check on GitHub'}"


async def _latest(api: Api, pull: Pull, ending: str) -> _Happening:
    pages = api.pages(f"/issues/{pull.number}/timeline", list[_Happening])
    found = [past async for page in pages for past in page if past.event.endswith(ending)]
    return found[-1] if found else _Happening()


async def _enqueue(api: Api, pull: Pull) -> NotYet:
    if (await _latest(api, pull, "_merge_queue")).event:
        return NotYet(
            f"Pull request #{pull.number} was taken out of the merge queue. Add it again on GitHub, "
            "or cancel the card."
        )
    try:
        path = f"/pulls/{pull.number}/merge-async"
        await api.write("PUT", path, Shape, sha=pull.head.sha, merge_action="merge_queue")
    except Refused as refusal:
        # An earlier request is still under way.
        if refusal.status != 409:
            raise
    return queued(pull)
