"""Turns an event, in whichever form a client sent it, into what was heard."""

import html
import re
from collections.abc import Container
from urllib.parse import unquote

from bot.matrix.api import MARKER, Json
from bot.matrix.events import Echo, Heard, Membership, Reacted, Said, SharedFile, Upgraded
from bot.matrix.timeline import previous_membership
from config.accounts import Account

_REPLY_FALLBACK = re.compile(r"\A> (?:\* )?<@[^>\s]+>.*(?:\n>.*)*\n*")
_PILL = re.compile(
    r"""<a [^<>]{0,200}?href=["'](?:https://matrix\.to/#/(?:@|%40)|matrix:u/)([^"'?<>\s]{3,800}+)"""
    r"[^<>]{0,800}>([^<]{1,800})</a>"
)
_MOST_PILLS = 20
_EMOJI_VARIANT = re.compile("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


def envelope(room: str, event: Json, heard_by: Account) -> Json:
    return {
        "event_id": event["event_id"],
        "room": room,
        "sender": event["sender"],
        "at_ms": event["origin_server_ts"],
        "heard_by": heard_by,
    }


def hear(room: str, event: Json, heard_by: Account, bots: Container[str]) -> Heard | None:
    about = envelope(room, event, heard_by)
    ours = event["sender"] in bots
    match event:
        case {"type": "m.room.tombstone", "state_key": "", "content": {"replacement_room": str(new_room)}}:
            return Upgraded(**about, new_room=new_room)
        case {
            "type": "m.room.member",
            "state_key": str(user),
            "content": {"membership": "join" | "leave" | "ban" as membership},
        }:
            changed = membership != previous_membership(event)
            news = changed and not (ours and user in bots)
            return Membership(**about, user=user, membership=membership) if news else None
        case {"content": dict(content)} if ours:
            # An upgraded room inherits the first one's marker.
            marked = isinstance(content.get(MARKER), str) and "predecessor" not in content
            return Echo(**about, marker=content[MARKER]) if marked else None
        case {
            "type": "m.reaction",
            "content": {
                "m.relates_to": {"rel_type": "m.annotation", "event_id": str(target), "key": str(key)}
            },
        }:
            return Reacted(**about, target=_valid(target), key=_EMOJI_VARIANT.sub("", _valid(key)).strip())
        case {"type": "m.room.message", "content": {"msgtype": "m.text", "body": str()} as content}:
            return _said(about, content)
        case {"type": "m.room.message", "content": {"msgtype": "m.file", "body": str()} as content}:
            return _shared(about, content)
    return None


def _shared(about: Json, content: Json) -> Said | None:
    """The body is a caption only where a different `filename` stands beside it."""
    name = content["filename"] if isinstance(content.get("filename"), str) else content["body"]
    sealed = None
    match content:
        case {
            "file": {
                "url": str(url),
                "key": {"k": str(key)},
                "iv": str(iv),
                "hashes": {"sha256": str(digest)},
            }
        }:
            sealed = _valid(key), _valid(digest), _valid(iv)
        case {"url": str(url)}:
            pass
        case _:
            return None
    said = _said(about, content)
    file = SharedFile(name=" ".join(_valid(name).split())[-100:], url=_valid(url), sealed=sealed)
    return None if said.edit else said.but(file=file, text="" if name == content["body"] else said.text)


def _said(about: Json, content: Json) -> Said:
    text, thread, reply_to = content["body"].replace("\r\n", "\n"), None, None
    relation = content.get("m.relates_to", {})
    match relation:
        case {"rel_type": "m.replace"}:
            match content:
                case {"m.new_content": {"body": str(text)}}:
                    pass
            return Said(**about, text=_valid(text), edit=True)
        case {"rel_type": "m.thread", "event_id": str(root)}:
            thread = _valid(root)
    match relation:
        case {"m.in_reply_to": {"event_id": str(target)}}:
            text = _REPLY_FALLBACK.sub("", text)
            reply_to = None if thread and relation.get("is_falling_back") else _valid(target)
    match content:
        case {"formatted_body": str(markup)}:
            text = _with_ids(text, markup.rpartition("</mx-reply>")[2])
    return Said(**about, text=_valid(text), thread=thread, reply_to=reply_to)


def _with_ids(text: str, markup: str) -> str:
    """A client writes a mentioned person's display name in the text, and their id only in the markup."""
    done = ""
    for address, label in _PILL.findall(markup)[:_MOST_PILLS]:
        name = re.escape(html.unescape(label))
        if written := re.search(rf"(?<!\S)(?:\[{name}\]\(\S+?\)|{name}(?!\w|:\w))", text):
            done, text = f"{done}{text[: written.start()]}@{unquote(address)}", text[written.end() :]
    return done + text


def _valid(text: str) -> str:
    """No homeserver has checked what was encrypted, and JSON can hold half a surrogate pair."""
    return text.encode(errors="replace").decode()
