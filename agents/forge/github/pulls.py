"""Reading pull requests."""

import asyncio

from agents.forge.github.api import Api
from agents.forge.github.markdown import visible_text
from agents.forge.github.shapes import Pull, Shape, Someone, Text
from agents.forge.refusals import Refused
from config.problem import Transient
from config.value import Value

LONGEST_DIFF = 120_000
_LONGEST_PATCH = 20_000
_LONGEST_REQUEST = 20_000


class ChangeRequest(Value):
    id: int
    person: str
    text: str


class Files(Value):
    count: int = 0
    added: int = 0
    removed: int = 0
    diff: str = ""
    left_out: int = 0
    """How many files are not in `diff`."""


class _Review(Shape):
    id: int
    user: Someone
    state: str
    body: Text = ""


class _Remark(Shape):
    path: str
    line: int | None = None
    original_line: int | None = None
    body: Text = ""


class _File(Shape):
    filename: str
    additions: int
    deletions: int
    patch: Text = ""


async def read_pull(api: Api, number: int) -> Pull:
    return await api.get(f"/pulls/{number}", Pull)


async def pull_from(api: Api, branch: str) -> Pull | None:
    """The open pull request of one of our branches, or else its latest."""
    found = await api.get("/pulls", list[Pull], head=f"{api.owner}:{branch}", state="all", per_page=10)
    # GitHub ignores a filter that it can't resolve, as after a transfer to another owner.
    ours = [pull for pull in found if pull.head.ref == branch and not pull.from_fork]
    if not ours:
        return None
    try:
        return await read_pull(api, max(ours, key=lambda pull: (pull.open, pull.number)).number)
    except Refused as refusal:
        if refusal.status == 404:
            raise Transient("GitHub doesn't show the new pull request yet.") from None
        raise


async def close_pull(api: Api, number: int) -> None:
    await api.write("PATCH", f"/pulls/{number}", Shape, state="closed")


async def change_requests(api: Api, number: int) -> list[ChangeRequest]:
    """Those that stand, from people with write access, each with its remarks on lines."""
    pages = api.pages(f"/pulls/{number}/reviews", list[_Review])
    decisive = [r async for page in pages for r in page if r.state not in ("COMMENTED", "PENDING")]
    requests = []
    for person, review in {review.user.login: review for review in decisive}.items():
        if review.state == "CHANGES_REQUESTED" and await api.may_write(person):
            remarks = [
                f"{remark.path}:{remark.line or remark.original_line or 1}: {remark.body}"
                async for page in api.pages(f"/pulls/{number}/reviews/{review.id}/comments", list[_Remark])
                for remark in page
            ]
            text = await asyncio.to_thread(
                visible_text, "\n\n".join([review.body, *remarks])[:_LONGEST_REQUEST]
            )
            requests.append(ChangeRequest(id=review.id, person=person, text=text))
    return requests


async def read_files(api: Api, number: int) -> Files:
    """One page in memory at a time. GitHub lists at most 3,000 files."""
    count = added = removed = shown = 0
    diff = ""
    async for page in api.pages(f"/pulls/{number}/files", list[_File], remember=False):
        for file in page:
            count, added, removed = count + 1, added + file.additions, removed + file.deletions
            part = f"--- a/{file.filename}\n+++ b/{file.filename}\n{file.patch}\n"
            if 0 < len(file.patch) <= _LONGEST_PATCH and len(diff) + len(part) <= LONGEST_DIFF:
                diff, shown = diff + part, shown + 1
    return Files(count=count, added=added, removed=removed, diff=diff, left_out=count - shown)
