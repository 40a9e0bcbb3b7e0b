"""A tool, as a model or a program is told of it."""

from config.value import Value
from storage.table import Json


class Offer(Value):
    name: str
    description: str
    # A JSON schema.
    parameters: Json
    read_only: bool = False
    destroys: bool = False
