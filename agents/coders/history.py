"""The messages of one conversation. They are only added to between trims, so providers can cache them."""

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ToolReturnPart,
    UserPromptPart,
)

from agents.coders.model import CHARACTERS_A_TOKEN

LEFT_OUT = "[Old output, left out to save room. Call the tool again if you need it.]"


class History:
    def __init__(self, instructions: str, task: str) -> None:
        self._instructions = instructions
        self._sent: list[ModelMessage] = []
        self._unsent: list[ModelRequestPart] = []
        self.tokens = _tokens(instructions)
        self.tell(task)

    @property
    def messages(self) -> list[ModelMessage]:
        return [*self._sent, ModelRequest(list(self._unsent), instructions=self._instructions)]

    def tell(self, text: str) -> None:
        if text:
            self._unsent.append(UserPromptPart(text))
            self.tokens += _tokens(text)

    def returned(self, result: ToolReturnPart) -> None:
        self._unsent.append(result)
        self.tokens += _tokens(result.content)

    def replied(self, response: ModelResponse) -> None:
        self._sent, self._unsent = [*self.messages, response], []
        said = _tokens([response.text, *(call.args for call in response.tool_calls)])
        # Some servers cut a long prompt silently, and count only what they kept.
        self.tokens = max(self.tokens + said, response.usage.total_tokens)

    def trim(self, to: int) -> bool:
        """Leaves out tool output, oldest first, that the model has seen. What people said always stays."""
        before = self.tokens
        for message in self._sent:
            if isinstance(message, ModelRequest):
                message.parts = [self._trimmed(part) if self.tokens > to else part for part in message.parts]
        return self.tokens < before

    def _trimmed(self, part: ModelRequestPart) -> ModelRequestPart:
        if not isinstance(part, ToolReturnPart) or _tokens(part.content) <= 2 * _tokens(LEFT_OUT):
            return part
        self.tokens -= _tokens(part.content) - _tokens(LEFT_OUT)
        return ToolReturnPart(part.tool_name, LEFT_OUT, part.tool_call_id)


def _tokens(content: object) -> int:
    return len(str(content)) // CHARACTERS_A_TOKEN
