"""A tool is a record of its arguments. Its docstring is what the model reads about it."""

from typing import ClassVar

from pydantic import ConfigDict
from pydantic_ai.tools import ToolDefinition

from config.value import Value


class Tool(Value):
    name: ClassVar[str]
    informs: ClassVar[bool] = False
    """Whether the model must have seen the result before it may finish."""

    @classmethod
    def definition(cls) -> ToolDefinition:
        schema = cls.model_json_schema()
        for argument in schema["properties"].values():
            # We check these ourselves: a local server would unroll each one into its grammar.
            argument.pop("maxLength", None)
        description = " ".join(schema.pop("description").split())
        return ToolDefinition(
            name=cls.name, description=description, parameters_json_schema=schema, strict=False
        )


class Answer(Tool):
    """The tool that ends a role's turn."""

    name = "finish"

    model_config = ConfigDict(extra="ignore")
