"""How far the manager's model may go when people talk to it."""

from pydantic import Field

from config.units import Count, Dollars, Seconds
from config.value import Value


class ManagerSettings(Value):
    turns: int = Field(8, ge=1, le=50, description="The most model requests for one message to the manager.")
    time: Seconds = Field(120, description="How long one of those requests may take.")
    day_cost: Dollars = Field(5.0, description="The US dollars that the manager may spend in a day (UTC).")
    day_tokens: Count = Field(5_000_000, description="The tokens that the manager may spend in a day.")
