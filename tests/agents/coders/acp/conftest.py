import pytest

from agents.coders.attempt import attempt
from agents.coders.tasks import Assignment
from config.coders import Coder, CoderSettings

KEY = "planted-model-key-4711"


@pytest.fixture
def attempt_by(model, team, channel):
    """Runs an agent on the replies given. The model takes only its own key."""

    async def attempt_by(command, *replies, key=KEY, limits=None, **coder):
        model.key = KEY
        model.script("agent", *replies)
        settings = CoderSettings(
            **{**dict(model.settings(**limits or {})), "model_api_key": key},
            coders={"agent": Coder(acp=command, **coder)},
        )
        assignment = Assignment(request=team.request, base=team.base, start=team.base)
        return await attempt(settings, "agent", assignment, team.workspace, team.recipe, channel)

    return attempt_by
