"""Issues, and who put our label on an issue or a pull request."""

import asyncio
from datetime import datetime

from agents.forge.github.api import Api
from agents.forge.github.markdown import visible_text
from agents.forge.github.shapes import LABEL, Issue, IssueEvent
from config.value import Value

_LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt editor { login } } }
}"""


class Labelling(Value):
    id: int
    by: str
    reopened: bool
    """Reopening something that has the label asks for the work again."""
    trusted: bool
    """It was someone with write access, and nobody without it has changed the text since."""


async def read_issue(api: Api, number: int) -> Issue:
    """With only the text that a reader of the page sees."""
    issue = await api.get(f"/issues/{number}", Issue)
    return issue.but(body=await asyncio.to_thread(visible_text, issue.body))


async def labelling(api: Api, item: Issue) -> Labelling | None:
    """The latest one, if the label is still on."""
    if not item.labelled:
        return None
    events = [e async for page in api.pages(f"/issues/{item.number}/events", list[IssueEvent]) for e in page]
    ours = [event for event in events if event.event == "labeled" and event.label.name.lower() == LABEL]
    if not ours:
        return None
    label = ours[-1]
    latest = [label, *(event for event in events if event.event == "reopened" and event.id > label.id)][-1]
    people = {label.actor.login, latest.actor.login}
    if item.pull_request is None:
        people |= {event.actor.login for event in events if event.event == "renamed" and event.id > label.id}
        people |= await _editors_since(api, item.number, label.created_at)
    trusted = all([await api.may_write(person) for person in people])
    return Labelling(id=latest.id, by=latest.actor.login, trusted=trusted, reopened=latest is not label)


async def _editors_since(api: Api, number: int, moment: datetime) -> set[str]:
    """The text is read some time after the label went on, and its author may have rewritten it meanwhile."""
    found = await api.graphql(_LAST_EDIT, owner=api.owner, name=api.name.partition("/")[2], number=number)
    issue = found["repository"]["issue"]
    if not issue["lastEditedAt"] or datetime.fromisoformat(issue["lastEditedAt"]) < moment:
        return set()
    return {(issue["editor"] or {}).get("login", "ghost")}
