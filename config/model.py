"""The settings that say which model is used, and how far it may go."""

from pydantic import Field

from config.units import Seconds
from config.value import Value


class ModelLimits(Value):
    steps: int = Field(60, gt=0, description="The most model requests in one attempt.")
    time: Seconds = Field(1800, description="The longest that one attempt may take.")
    tokens: int = Field(2_000_000, gt=0, description="The most tokens, in and out, in one attempt.")


class ModelSettings(Value):
    model: str = Field("", description="`provider:name`. Empty: work without a model.")
    model_base_url: str = Field("", description="Another address for the provider's API.")
    model_limits: ModelLimits = ModelLimits()
    embedding_model: str = Field("", description="`provider:name`, to find runbooks by meaning too.")
