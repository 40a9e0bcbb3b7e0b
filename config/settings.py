"""`patchroom.yaml`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, SecretStr

from config.archetype import Archetype
from config.build import VariableName
from config.coders import CoderSettings
from config.document import read_document
from config.github import GitHubSettings
from config.home import Home
from config.jobs import JobSettings
from config.manager import ManagerSettings
from config.matrix import MatrixSettings, UserId
from config.private_file import write_private
from config.telemetry import collector_secrets
from config.web import WebSettings

_SECRET_VARIABLE = re.compile(r"(API_KEY|TOKEN|SECRET|PASSWORD|ACCESS_KEY)$")


class Settings(CoderSettings):
    owners: tuple[UserId, ...] = Field((), description="The people with every right.")
    matrix: MatrixSettings = MatrixSettings()
    team_template: str = Field("default", description="The blueprint of a new team: a name or a path.")
    archetypes: dict[str, Archetype] = Field({}, description="Presets for `!spinup NAME ARCHETYPE`.")
    repos: tuple[str, ...] = Field((), description="Patterns for the repositories that teams may use.")
    sandbox: Literal["bubblewrap", "none"] = Field(
        "bubblewrap", description="`none` runs repositories' code with your own rights."
    )
    registry_credentials: dict[VariableName, SecretStr] = Field(
        {}, description="Variables that a team's `credentials` can pass to its set-up."
    )
    jobs_at_once: int = Field(8, gt=0, description="How many gates and coders run at once on this machine.")
    jobs: JobSettings = JobSettings()
    manager: ManagerSettings = ManagerSettings()
    github: GitHubSettings = GitHubSettings()
    web: WebSettings = WebSettings()

    def secrets(self) -> list[str]:
        """Every secret that this installation is known to hold."""
        variables = (value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
        return [*_secrets_in(self), *variables, *collector_secrets()]


def _secrets_in(value: object) -> Iterator[str]:
    match value:
        case SecretStr():
            yield value.get_secret_value()
        case BaseModel():
            yield from _secrets_in(dict(value))
        case dict():
            for inner in value.values():
                yield from _secrets_in(inner)


def load_settings(home: Home) -> Settings:
    settings = read_document(home.settings, Settings, os.environ) if home.settings.exists() else Settings()
    return settings.but(model=os.environ.get("PATCHROOM_MODEL") or settings.model)


def write_first_settings(home: Home) -> None:
    if not home.settings.exists():
        first = Path(__file__).parent / "templates" / home.settings.name
        write_private(home.settings, first.read_text(encoding="utf-8"))
