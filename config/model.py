"""The settings that say which model is used, and how far it may go."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from config.units import Seconds
from config.value import Value


def _address(text: str) -> str:
    if text and not re.fullmatch(r"(?i:https?)://[^\s/?#]+[^\s?#]*", text):
        raise ValueError("write a whole address with no query, such as http://127.0.0.1:11434/v1")
    return text


Address = Annotated[str, AfterValidator(str.strip), AfterValidator(_address)]


class ModelLimits(Value):
    steps: int = Field(60, gt=0, description="The most model requests in one attempt.")
    time: Seconds = Field(1800, description="The longest that one attempt may take.")
    tokens: int = Field(2_000_000, gt=0, description="The most tokens, in and out, in one attempt.")
    context: int = Field(80_000, gt=0, description="The size of prompt, in tokens, at which old output goes.")


class ModelSettings(Value):
    model: str = Field("", description="`provider:name`. Empty: work without a model.")
    model_base_url: Address = Field("", description="Another address for the provider's API.")
    model_api_key: SecretStr | None = Field(None, description="Empty: the provider's usual variable.")
    model_limits: ModelLimits = ModelLimits()
    embedding_model: str = Field("", description="`provider:name`, to find runbooks by meaning too.")
    embedding_base_url: Address = Field("", description="Empty: `model_base_url`, for the same provider.")
