"""What the manager's own model has spent."""

from config.value import Value
from storage.spending import Spent


class ManagerCost(Value):
    paused: bool
    today: Spent
    ever: Spent
    day_cost: float
    day_tokens: int
