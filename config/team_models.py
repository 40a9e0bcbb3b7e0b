"""A team's own model and ladder. Whatever it leaves out is the manager's."""

import os
import re
from typing import Annotated, TypeVar

from pydantic import AfterValidator, SecretStr

from config.coders import BUILT_IN, Coder, CoderSettings, Tier
from config.graph import Word
from config.model import Address
from config.problem import Problem, did_you_mean
from config.value import Value

S = TypeVar("S", bound=CoderSettings)


def _variable(written: str) -> str:
    # A variable with such a name is among the secrets that are redacted everywhere.
    if written and not re.fullmatch(r"\$\{\w*(API_KEY|TOKEN|SECRET)\}", written):
        raise ValueError(
            "a blueprint is shown in chat, so name a variable that holds the key and ends in API_KEY, "
            "such as ${DOCS_API_KEY}"
        )
    return written


def _model(written: str) -> str:
    if written and not re.fullmatch(r"[\w/-]+:\S+", written):
        raise ValueError("write provider:name")
    return written


class TeamModels(Value):
    model: Annotated[str, AfterValidator(_model)] = ""
    model_base_url: Address = ""
    model_api_key: Annotated[str, AfterValidator(_variable)] = ""
    ladder: dict[Word[Tier], str] = {}

    def over(self, settings: S) -> S:
        """The settings as this team's jobs and roles see them."""
        known = [*settings.coders, BUILT_IN]
        for name in self.ladder.values():
            if name not in known:
                hint = did_you_mean(name, known) or f" The coders in patchroom.yaml: {', '.join(known)}."
                raise Problem(f"The team's ladder names {name}, and there is no such coder.{hint}")
        settings = settings.but(ladder=self.ladder or settings.ladder)
        if not (self.model or self.model_base_url or self.model_api_key):
            return settings
        # A coder that names a model or an address keeps what it would have had from the manager.
        coders = {
            name: coder.but(**settings.model_of(coder).model_dump(exclude={*_NOT_A_CODERS}))
            if coder.model or coder.model_base_url
            else coder
            for name, coder in settings.coders.items()
        }
        ours = Coder(model=self.model, model_base_url=self.model_base_url, model_api_key=self._key(settings))
        return settings.but(coders=coders, **settings.model_of(ours).model_dump(exclude={*_NOT_A_CODERS}))

    def _key(self, settings: CoderSettings) -> SecretStr | None:
        if not (variable := self.model_api_key[2:-1]):
            # With no key at all, the provider's usual variable would be sent to the team's address.
            return None if self.model_base_url in ("", settings.model_base_url) else SecretStr("none")
        if not os.environ.get(variable):
            raise Problem(f"The team's key is in {variable}, which is not set. Export it, and restart.")
        return SecretStr(os.environ[variable])


_NOT_A_CODERS = ("model_limits", "embedding_model", "embedding_base_url")
