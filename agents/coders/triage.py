"""The lead's reading of a request. It opens no tree: a person is waiting for its first words."""

import asyncio

from pydantic import Field

from agents.coders.conversation import Role, converse
from agents.coders.edits import lines_of
from agents.coders.prompts import clip, render
from agents.coders.tasks import LONGEST_CLAIM, MOST_LISTED, Difficulty, Request, Triage
from agents.coders.tool import Answer
from agents.coders.workbench import entries_of
from agents.jobs.channel import Channel
from agents.workspace.workspace import Workspace
from config.model import ModelSettings


class Finish(Answer):
    """Hands the work to the team, or asks the requester one question."""

    spec: str = Field(description="What must change, in one to three sentences.")
    accept: list[str] = Field([], description="One to five statements that a test could check.")
    difficulty: Difficulty = "small"
    question: str = Field("", description="Empty, unless nobody could start without an answer.")


LEAD = Role("lead", Finish, most_steps=3)


async def triage(
    settings: ModelSettings, request: Request, workspace: Workspace, commit: str, channel: Channel
) -> Triage:
    """If the model gives no usable answer, the request is taken as it was written."""
    channel.progress("reading the request")
    entries, readme = await asyncio.gather(
        workspace.repository.files(commit), workspace.repository.read(commit, "README.md")
    )
    task = render(
        "lead-task",
        request=request,
        entries=entries_of([entry.path for entry in entries]),
        readme="\n".join(line for line in lines_of((readme or b"")[:8000]) if "](http" not in line)[:500],
    )
    answer = (await converse(settings, LEAD, task, channel)).answer or Finish(spec="")
    added = (clip(line.strip(), 500) for line in answer.accept[:MOST_LISTED] if line.strip())
    return Triage(
        spec=clip(answer.spec.strip() or request.text or request.title, LONGEST_CLAIM),
        accept=tuple(dict.fromkeys([*request.accept, *added])),
        difficulty=answer.difficulty,
        question=clip(answer.question.strip(), LONGEST_CLAIM),
    )
