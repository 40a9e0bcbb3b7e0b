"""Lets a person, or another model, answer Patchroom's real requests: a way to try the prompts with no key.

    python -m tests.bench.relay FOLDER [--roles manager lead fixer] [--minutes 30]

It prints the settings to use. Each request appears as FOLDER/NNN-ROLE.md, and waits for FOLDER/NNN.reply:
plain text, or a JSON list of calls such as [{"tool": "rollup", "arguments": {}}]. Roles that aren't named
give the scripted model's defaults.
"""

import argparse
import itertools
import json
import time
from pathlib import Path

from tests.support.model import DEFAULTS, Call, Refusal, ScriptedModel

POLL = 0.2


def shown(asked):
    parts = [f"# Tools\n{json.dumps([tool['function'] for tool in asked.body.get('tools', ())])}"]
    for message in asked.messages:
        calls = [json.dumps(each["function"]) for each in message.get("tool_calls", ())]
        parts.append("\n".join([f"# [{message['role']}]", str(message.get("content") or ""), *calls]))
    return "\n\n".join(parts) + "\n"


def parsed(reply):
    if not reply.startswith("["):
        return reply
    return [Call(each["tool"], each.get("arguments", {})) for each in json.loads(reply)]


def relaying(folder, deadline):
    numbers = itertools.count(len(list(folder.glob("*.md"))) + 1)

    def relay(asked):
        number = f"{next(numbers):03}"
        request, reply = folder / f"{number}-{asked.role}.md", folder / f"{number}.reply"
        request.write_text(shown(asked))
        print(f"{request} waits for {reply}", flush=True)
        while time.time() < deadline:
            time.sleep(POLL)
            if reply.exists() and (written := reply.read_text().strip()):
                try:
                    return parsed(written)
                except (ValueError, KeyError, TypeError) as error:
                    print(f"{reply} is no list of calls ({error!r}). Write it again.", flush=True)
                    reply.rename(reply.with_suffix(".bad"))
        return Refusal(503, "Nobody answered.")

    return relay


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--roles", nargs="+", default=["manager"], choices=sorted(filter(None, DEFAULTS)))
    parser.add_argument("--minutes", type=float, default=30, help="how long it serves")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    relay = relaying(options.folder, time.time() + 60 * options.minutes)
    with ScriptedModel(reports_usage=False) as model:
        for role in options.roles:
            model.always(role, relay)
        print(f"model: openai:relayed\nmodel_base_url: {model.url}\nmanager: {{time: 10m}}", flush=True)
        time.sleep(60 * options.minutes)


if __name__ == "__main__":
    main()
