"""The verifier's own tests, written from the request alone, in a tree of the base."""

from pathlib import PurePosixPath

from pydantic import Field

from agents.coders.briefing import briefing
from agents.coders.conversation import Role, converse
from agents.coders.prompts import one_line
from agents.coders.tasks import Request
from agents.coders.tool import Answer, Tool
from agents.coders.tools import LOOKING, Edit, Write
from agents.coders.workbench import Workbench, open_workbench
from agents.jobs.channel import Channel
from agents.proof.paths import is_test_path
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace
from config.model import ModelSettings
from config.problem import Problem

_LARGEST_TEST = 50_000


class Finish(Answer):
    """Hands in your tests. Every other change to the files is thrown away."""

    paths: list[str] = Field(
        [], max_length=5, description="The files that you wrote. Empty if there are none."
    )


VERIFIER = Role("verifier", Finish, (*LOOKING, Edit, Write), most_steps=15)


async def write_acceptance_tests(
    settings: ModelSettings,
    request: Request,
    workspace: Workspace,
    recipe: Recipe,
    base: str,
    channel: Channel,
) -> dict[str, str]:
    async with open_workbench(workspace, recipe, base, channel) as bench:

        async def use(tool: Tool) -> str:
            match tool:
                case Edit(path=path) | Write(path=path):
                    _own_path(bench, path)
                case Finish():
                    _handed_in(bench, tool)
            return await bench.use(tool)

        task = await briefing("verifier-task", bench, request)
        answer = (await converse(settings, VERIFIER, task, channel, use)).answer
        return _handed_in(bench, answer) if answer else {}


def _own_path(bench: Workbench, written: str) -> str:
    """The name keeps these files from replacing the fixer's tests, or a runner's configuration."""
    path = bench.relative(written)
    if path in bench.paths or not is_test_path(path) or "acceptance" not in PurePosixPath(path).name.lower():
        raise Problem(
            f"{one_line(path)} can't be one of yours. Write only new test files with `acceptance` in their "
            "name, such as tests/test_rounding_acceptance.py or test/rounding.acceptance.test.js."
        )
    return path


def _handed_in(bench: Workbench, answer: Finish) -> dict[str, str]:
    files = {_own_path(bench, path): bench.content(path) for path in answer.paths}
    if any(len(data) > _LARGEST_TEST for data in files.values()):
        raise Problem(f"Keep each file under {_LARGEST_TEST:,} bytes.")
    return {path: data.decode(errors="replace") for path, data in files.items()}
