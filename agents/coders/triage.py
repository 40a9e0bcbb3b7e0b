"""The lead's reading of a request. It opens no tree: a person is waiting for its first words."""

import asyncio

from pydantic import BaseModel, Field, field_validator

from agents.coders.conversation import Role, converse
from agents.coders.edits import lines_of
from agents.coders.prompts import clip, render
from agents.coders.tasks import LONGEST_CLAIM, MOST_LISTED, Difficulty, Part, Request, Triage
from agents.coders.tool import Answer
from agents.coders.workbench import entries_of
from agents.jobs.channel import Channel
from agents.workspace.workspace import Workspace
from config.model import ModelSettings

MOST_PARTS = 8


class Piece(BaseModel, str_strip_whitespace=True):
    title: str = Field(min_length=1)
    spec: str = Field(min_length=1)
    accept: list[str] = Field(min_length=1)
    difficulty: Difficulty = "small"
    after: list[int] = Field([], description="The numbers, from 1, of the earlier parts that it builds on.")


class Finish(Answer):
    """Hands the work to the team, or asks the requester one question."""

    spec: str = Field(description="What must change, in one to three sentences.")
    accept: list[str] = Field([], description="One to five statements that a test could check.")
    difficulty: Difficulty = "small"
    question: str = Field("", description="Empty, unless nobody could start without an answer.")
    parts: list[Piece] = Field([], max_length=MOST_PARTS, description="Empty, unless the request is large.")

    @field_validator("parts")
    @classmethod
    def _in_order(cls, parts: list[Piece]) -> list[Piece]:
        for number, part in enumerate(parts, 1):
            if not all(1 <= earlier < number for earlier in part.after):
                raise ValueError(f"part {number} can come only after earlier parts, counted from 1")
        return parts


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
    splits = len(answer.parts) > 1 and answer.difficulty in ("large", "architectural")
    return Triage(
        spec=clip(answer.spec.strip() or request.text or request.title, LONGEST_CLAIM),
        accept=tuple(dict.fromkeys([*request.accept, *_criteria(answer.accept)])),
        difficulty=answer.difficulty,
        question=clip(answer.question.strip(), LONGEST_CLAIM),
        parts=tuple(map(_part, answer.parts)) if splits else (),
    )


def _criteria(written: list[str]) -> tuple[str, ...]:
    return tuple(clip(line.strip(), 500) for line in written[:MOST_LISTED] if line.strip())


def _part(piece: Piece) -> Part:
    return Part(
        title=" ".join(piece.title.split()),
        spec=clip(piece.spec, LONGEST_CLAIM),
        accept=_criteria(piece.accept),
        difficulty=piece.difficulty,
        after=tuple(sorted({*piece.after})),
    )
