"""The one stand-in for a model: a loopback server that gives each role the replies of its script.

    with ScriptedModel() as model:
        model.script("fixer", [edit("calc.py", "a - b", "a + b"), finish("Fix add")])
        await code(model.settings(), ...)
        assert "calc.py" in model.asked("fixer")[0].text

A reply is text, a `Call`, a list of calls, a `Refusal`, or a function from the `Asked` to one of those.
A function runs in the server's thread, so it may block. A role with no reply left gives its default.
It speaks OpenAI's chat, responses and embeddings APIs, Anthropic's messages API and Google's Gemini API,
streamed or not. The role `answer` answers people's questions, and `agent` is the fixer in an ACP agent.
"""

import json
import re
import time
import uuid
import zlib
from collections import defaultdict, deque
from dataclasses import dataclass, field

from config.model import ModelLimits, ModelSettings
from tests.support.loopback import Loopback, QuietHandler

TOKENS_IN, TOKENS_OUT = 1000, 100


@dataclass
class Call:
    """`arguments` may be a string, to send broken JSON."""

    tool: str
    arguments: dict | str
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:12]}", init=False)

    @property
    def json(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Refusal:
    """An HTTP error. The default header makes a client that retries do so at once."""

    status: int
    message: str = "Refused."
    code: str | None = None
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


def call(tool, **arguments):
    return Call(tool, arguments)


def edit(path, old, new):
    return call("edit", path=path, old=old, new=new)


def write(path, text):
    return call("write", path=path, text=text)


def run(command):
    return call("run", command=command)


def finish(subject="Fix the fault", summary="The fault is fixed."):
    """Ends the fixer's attempt."""
    return call("finish", subject=subject, summary=summary)


def triaged(spec="Do as the request says.", accept=(), difficulty="small", question=""):
    """The lead's answer."""
    return call("finish", spec=spec, accept=list(accept), difficulty=difficulty, question=question)


def located(cause="The top candidate holds the fault.", confirmed=False, symbols=(), reproduce=""):
    """The locator's answer. `confirmed` counts only after a `run`."""
    return call("finish", cause=cause, confirmed=confirmed, symbols=list(symbols), reproduce=reproduce)


def acceptance_tests(files):
    """The verifier's whole turn. Each file's name must hold the word `acceptance`."""
    return [*(write(path, text) for path, text in files.items()), call("finish", paths=list(files))]


DEFAULTS = {
    "lead": triaged(),
    "locator": located(),
    "fixer": finish("Change nothing", "I found nothing more to change."),
    "verifier": acceptance_tests({}),
    "reviewer": "The change does what it says.",
    "answer": "The record doesn't say.",
    "reader": call("finish", passed=True, summary="Nothing to object to."),
    "writer": call("finish", summary="Nothing to add."),
    "judge": call("finish", holds=False),
    "manager": "That is all.",
    "agent": "Subject: Fix the fault\n\nThe fault is fixed.",
    "": "ok",
}


@dataclass
class Asked:
    """One request. `at` is `time.time()` on arrival. `role` is empty for a check or an embedding."""

    path: str
    headers: dict
    body: dict
    at: float

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("contents") or self.body["input"]

    @property
    def text(self):
        """All that the model is shown, but for the tools' descriptions."""
        return "\n".join(_texts([self.body.get("system"), self.body.get("instructions"), self.messages]))

    @property
    def news(self):
        """What was added since the model's last reply: tool results and remarks."""
        own = [
            index
            for index, message in enumerate(self.messages)
            if message.get("role") in ("assistant", "model") or message.get("type") == "function_call"
        ]
        return "\n".join(_texts(self.messages[max(own, default=-1) + 1 :]))

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def role(self):
        if "To finish, end your turn with a message" in self.text:
            return "agent"
        named = re.match(r"You (?:are the )?(\w+)", self.text)
        return named[1] if named and named[1] in DEFAULTS else ""


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
    elif isinstance(value, dict):
        keys = ("content", "text", "output", "parts", "functionResponse", "response")
        yield from _texts([value.get(key) for key in keys])


class ScriptedModel(Loopback):
    """With `key`, a request that lacks it gets a 401 that repeats the key it did carry."""

    def __init__(self, key=None, reports_usage=True):
        self.key = key
        self.reports_usage = reports_usage
        self.requests = []
        self._scripts = defaultdict(deque)
        self._defaults = dict(DEFAULTS)
        super().__init__(_Handler, "/v1")

    def settings(self, model="openai:scripted", **limits):
        return ModelSettings(model=model, model_base_url=self.url, model_limits=ModelLimits(**limits))

    def script(self, role, *replies):
        """Adds one reply for each of the role's next requests."""
        self._scripts[role].extend(replies)

    def always(self, role, reply):
        """Replaces the role's default."""
        self._defaults[role] = reply

    def asked(self, role):
        return [asked for asked in self.requests if asked.role == role]

    def reply_to(self, asked):
        self.requests.append(asked)
        given = next(
            filter(None, map(asked.headers.get, ("x-api-key", "x-goog-api-key", "authorization"))), ""
        )
        if self.key and given.removeprefix("Bearer ") != self.key:
            return Refusal(401, f"Incorrect API key provided: {given}", "invalid_api_key")
        script = self._scripts[asked.role]
        reply = script.popleft() if script else self._defaults[asked.role]
        return reply(asked) if callable(reply) else reply


class _Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        at = time.time()
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        asked = Asked(self.path.partition("?")[0], headers, body, at)
        speak = _APIS.get(re.sub("/models/[^:]+", "", asked.path))
        reply = self.server.owner.reply_to(asked) if speak else Refusal(404, "No such path.")
        if isinstance(reply, Refusal):
            error = {"message": reply.message, "code": reply.code, "type": reply.code or "error"}
            return self._send(reply.status, {"type": "error", "error": error}, reply.headers)
        text, calls = (reply, []) if isinstance(reply, str) else ("", reply)
        calls = [calls] if isinstance(calls, Call) else calls
        answer = speak(body, text, [Call(each.tool, each.arguments) for each in calls])
        if not self.server.owner.reports_usage:
            answer = _without_usage(answer)
        return self._send(200, answer, {})

    def _send(self, status, answer, headers):
        if isinstance(answer, dict):
            kind, data = "application/json", json.dumps(answer)
        else:
            kind = "text/event-stream"
            data = "".join(map(_event, answer))
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data.encode())


def _event(event):
    named = f"event: {event['type']}\n" if "type" in event else ""
    return f"{named}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"


def _without_usage(value):
    if isinstance(value, dict):
        return {key: _without_usage(inner) for key, inner in value.items() if not key.startswith("usage")}
    return list(map(_without_usage, value)) if isinstance(value, list) else value


def _chat(body, text, calls):
    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": each.id, "type": "function", "function": {"name": each.tool, "arguments": each.json}}
            for each in calls
        ]
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
    usage["total_tokens"] = TOKENS_IN + TOKENS_OUT
    head = {"id": "chat", "object": "chat.completion", "created": int(time.time()), "model": body["model"]}
    ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    if not body.get("stream"):
        return {**head, "choices": [{**ending, "message": message}], "usage": usage}
    for index, each in enumerate(message.get("tool_calls", ())):
        each["index"] = index
    chunks = [{"choices": [{"index": 0, "delta": message}]}, {"choices": [{**ending, "delta": {}}]}]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    return [*({**head, "object": "chat.completion.chunk", **chunk} for chunk in chunks), "[DONE]"]


def _responses(body, text, calls):
    said = {"type": "message", "id": "msg", "role": "assistant", "status": "completed"}
    output = [
        {"type": "function_call", "id": f"fc_{each.id}", "call_id": each.id, "status": "completed"}
        | {"name": each.tool, "arguments": each.json}
        for each in calls
    ]
    response = {
        "id": "resp",
        "object": "response",
        "created_at": int(time.time()),
        "model": body["model"],
        "status": "completed",
        "output": output or [{**said, "content": [{"type": "output_text", "text": text, "annotations": []}]}],
        "usage": {
            "input_tokens": TOKENS_IN,
            "output_tokens": TOKENS_OUT,
            "total_tokens": TOKENS_IN + TOKENS_OUT,
        },
    }
    if not body.get("stream"):
        return response
    events = [{"type": "response.created", "response": {**response, "output": [], "usage": None}}]
    for index, item in enumerate(response["output"]):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0}
        events.append({"type": "response.output_item.added", **at, "item": {**item, "content": []}})
        if not calls:
            events.append({"type": "response.output_text.delta", **at, "delta": text})
        events.append({"type": "response.output_item.done", **at, "item": item})
    return [*events, {"type": "response.completed", "response": response}]


def _messages(body, text, calls):
    blocks = [
        {"type": "tool_use", "id": each.id, "name": each.tool, "input": each.arguments} for each in calls
    ]
    blocks = blocks or [{"type": "text", "text": text}]
    ending = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    if not body.get("stream"):
        return {**message, **ending, "content": blocks}
    begun = {**message, "content": [], "usage": {**usage, "output_tokens": 1}}
    events = [{"type": "message_start", "message": begun}]
    for index, block in enumerate(blocks):
        if calls:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": calls[index].json}
        else:
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": text}
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    counted = {"type": "message_delta", "delta": ending, "usage": {"output_tokens": TOKENS_OUT}}
    return [*events, counted, {"type": "message_stop"}]


def _gemini(_, text, calls):
    parts = [{"functionCall": {"name": each.tool, "args": each.arguments}} for each in calls]
    candidate = {"content": {"role": "model", "parts": parts or [{"text": text}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
    return {"candidates": [candidate], "usageMetadata": usage}


def _embeddings(body, *_):
    """Counts words into buckets, so that texts that share words are near each other."""
    data = []
    for index, text in enumerate(body["input"]):
        vector = [0.0] * 64
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": TOKENS_IN, "total_tokens": TOKENS_IN}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}


_APIS = {
    "/v1/chat/completions": _chat,
    "/v1/responses": _responses,
    "/v1/messages": _messages,
    "/v1beta:generateContent": _gemini,
    "/v1beta:streamGenerateContent": lambda *reply: [_gemini(*reply)],
    "/v1/embeddings": _embeddings,
}
