"""A command, as a model or a program is told of it."""

from config.value import Value
from storage.table import Json


class Tool(Value):
    name: str
    description: str
    # A JSON schema.
    parameters: Json
    destroys: bool
    read_only: bool
