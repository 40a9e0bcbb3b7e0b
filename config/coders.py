"""The settings that say who writes the code: `coders`, and the `ladder` that the fixer climbs."""

import shlex
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from config.build import VariableName
from config.model import Address, ModelSettings
from config.problem import did_you_mean
from config.value import Value

BUILT_IN = "builtin"
"""The built-in coder on `model`. A ladder can name it without declaring it."""


class Tier(StrEnum):
    """From the lowest to the highest."""

    SMART = "smart"
    REASONING = "reasoning"
    OPUS = "opus"


def _words(written: object) -> object:
    return shlex.split(written) if isinstance(written, str) else written


class Coder(Value):
    acp: Annotated[tuple[str, ...], BeforeValidator(_words)] = Field(
        (), description="The command that starts an ACP agent. Empty: the built-in coder."
    )
    model: str = Field("", description="`provider:name`. Empty: the top-level `model`.")
    model_base_url: Address = Field("", description="Empty: the top-level one, for the same provider.")
    model_api_key: SecretStr | None = Field(
        None, description="Empty: the top-level one, for the same provider and address; else its variable."
    )
    env: dict[VariableName, str] = Field({}, description="Variables for an ACP agent, which can read them.")
    network: bool = Field(
        False, description="Lets an ACP agent reach public hosts, for one that needs its own sign-in."
    )

    @model_validator(mode="after")
    def _only_an_agent_has_a_process(self) -> Self:
        if not self.acp and (self.env or self.network):
            raise ValueError("`env` and `network` are for an ACP agent. Add `acp`, or remove them")
        return self

    @property
    def signs_in_itself(self) -> bool:
        """Then its model calls don't pass through Patchroom."""
        return self.network and not self.model


class CoderSettings(ModelSettings):
    coders: dict[str, Coder] = Field({}, description="Coders by name, each with a `model` or an `acp`.")
    ladder: dict[Tier, str] = Field(
        {},
        description="The coder at smart, reasoning and opus. Empty: the first three of `coders`, in order, "
        "or else the built-in coder at smart.",
    )

    @field_validator("ladder", mode="before")
    @classmethod
    def _names_tiers(cls, ladder: object) -> object:
        for tier in ladder if isinstance(ladder, dict) else ():
            if tier not in tuple(Tier):
                hint = did_you_mean(str(tier), Tier) or f" The tiers are {', '.join(Tier)}."
                raise ValueError(f"there is no tier {tier}.{hint}".removesuffix("."))
        return ladder

    @field_validator("ladder")
    @classmethod
    def _names_coders(cls, ladder: dict[Tier, str], info: ValidationInfo) -> dict[Tier, str]:
        known = [*info.data.get("coders", ladder.values()), BUILT_IN]
        for name in ladder.values():
            if name not in known:
                hint = did_you_mean(name, known) or " Add it to `coders`."
                raise ValueError(f"there is no coder {name}.{hint}".removesuffix("."))
        return ladder

    def coder(self, name: str) -> Coder:
        return {BUILT_IN: Coder(), **self.coders}[name]

    def rungs(self) -> list[tuple[Tier, str, Coder]]:
        """The lowest first. Empty when there is nobody to write code."""
        ladder = self.ladder or self._implied_ladder()
        return [(tier, ladder[tier], self.coder(ladder[tier])) for tier in Tier if tier in ladder]

    def _implied_ladder(self) -> dict[Tier, str]:
        """Whoever declares coders means them to be used."""
        return dict(zip(Tier, self.coders or ([BUILT_IN] if self.model else []), strict=False))

    def model_of(self, coder: Coder) -> ModelSettings:
        """The top-level key goes only where the top-level model is."""
        model = coder.model or self.model
        same_provider = not self.model or _provider(model) == _provider(self.model)
        same_place = same_provider and coder.model_base_url in ("", self.model_base_url)
        return ModelSettings(
            model=model,
            model_base_url=self.model_base_url if same_place else coder.model_base_url,
            model_api_key=coder.model_api_key or (self.model_api_key if same_place else None),
            model_limits=self.model_limits,
        )


def _provider(model: str) -> str:
    return model.partition(":")[0].strip().lower()
