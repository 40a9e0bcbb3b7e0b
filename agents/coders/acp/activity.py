"""What an agent says that it is doing. Whatever we don't understand of that is ignored."""

import hashlib
import json
from typing import Any

from agents.coders.prompts import one_line
from agents.jobs.channel import Progress

_LONGEST_SAID = 20_000
_MOST_OPEN_CALLS = 200
_VERBS = {
    "read": "reading",
    "edit": "editing",
    "delete": "deleting",
    "move": "moving",
    "search": "searching for",
    "execute": "running",
}
_OBJECTS = ("command", "pattern", "query", "filePath", "file_path", "path")


class Activity:
    def __init__(self, root: str, progress: Progress) -> None:
        self.said = ""
        """Its words since its last tool call."""
        self._root = root
        self._progress = progress
        self._shown = ""
        self._open: dict[str, dict[str, Any]] = {}

    def note(self, update: dict[str, Any]) -> str | None:
        """When a tool call ends, what tells it from a different call."""
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.said = (self.said + text)[-_LONGEST_SAID:]
            case {"sessionUpdate": "tool_call" | "tool_call_update" as kind, "toolCallId": str(id)}:
                if kind == "tool_call":
                    self.said = ""
                return self._follow(id, update)
        return None

    def _follow(self, id: str, update: dict[str, Any]) -> str | None:
        """A call's arguments may come in any of its updates."""
        ended = update.get("status") in ("completed", "failed")
        call = self._open.pop(id, {})
        if not (ended and call):  # The last update's title and content are the result's.
            call |= {key: update[key] for key in ("kind", "title", "content") if update.get(key)}
        call["rawInput"] = update.get("rawInput") or call.get("rawInput")
        if (doing := self._doing(call)) and doing != self._shown:
            self._shown = doing
            self._progress(doing)
        if not ended:
            if len(self._open) < _MOST_OPEN_CALLS:
                self._open[id] = call
            return None
        identity = [call.get("kind"), call["rawInput"] or [call.get("title"), call.get("content")]]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()

    def _doing(self, call: dict[str, Any]) -> str:
        arguments = call["rawInput"] if isinstance(call["rawInput"], dict) else {}
        named = next((value for key in _OBJECTS if isinstance(value := arguments.get(key), str)), "")
        verb = _VERBS.get(str(call.get("kind")))
        doing = f"{verb} {named}" if verb and named else str(call.get("title", ""))
        return one_line(doing[:1000].replace(f"{self._root}/", ""), 70)
