"""Commands on the evidence, the runbooks and the decision log."""

import re

from agents import board
from agents.messages.post import File
from agents.record import decisions
from agents.record.export import export_bundle, file_name
from agents.teams.lookups import LookUpRunbooks
from bot.commands.declaration import Call, Here, Reply, Rest, command
from bot.commands.replies import Decided, DecisionLog, ProofSummary
from bot.wording.decision_log import as_markdown
from config.problem import Problem
from storage import runs
from storage.cards import Card
from storage.grants import Rank
from storage.teams import Team

_GROUP = "Record"
_FIELD = re.compile(
    r"(?:^|(?<=[.;|]))[ \t]*(decision|evidence|open question|open|question|reverses)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_NEWEST_SHOWN = 10


@command(_GROUP, Rank.GUEST)
def proof(call: Call, card: Card) -> Reply:
    """Attaches a card's signed proof bundle, which `patchroom verify` checks offline."""
    bundle = export_bundle(call.tx, runs.latest(call.tx, card.id), call.installation.signer)
    summary = ProofSummary(
        card=card.id,
        state=bundle.run.state,
        records=bundle.integrity.records,
        head=bundle.integrity.head,
        signer=bundle.integrity.public_key,
        quality_gates=bundle.quality_gates,
        file=file_name(card.id),
    )
    return summary, File(name=summary.file, mime="application/json", text=bundle.text())


@command(_GROUP, Rank.GUEST)
def recall(call: Call, team: Here, text: Rest) -> Reply:
    """Finds the runbooks of earlier runs on this repository that are nearest to the text."""
    board.require_open(team)
    LookUpRunbooks(reply_to=call.reply_to, text=text).send(call.tx, team)
    return None


@command(_GROUP, Rank.MEMBER)
def decide(call: Call, team: Here, decision: Rest) -> Reply:
    """Adds an entry to the team's decision log.

    Further lines may start with `evidence:`, `open question:` and `reverses:` (the number of an earlier
    entry, which stays as it was).
    """
    head, *rest = _FIELD.split(decision)
    fields = {"decision": head.strip()}
    for key, value in zip(rest[::2], rest[1::2], strict=True):
        key = "open" if "question" in key.lower() else key.lower()
        fields[key] = f"{fields.get(key, '')}\n{value.strip(' |')}".strip()
    if not fields["decision"]:
        raise Problem("The decision itself is missing. Write: !decide We keep Python 3.9 until June.")
    reverses = re.fullmatch(r"[#d]?(\d{1,9})\.?|", fields.get("reverses", ""), re.IGNORECASE)
    if not reverses:
        raise Problem("reverses: takes the number of an entry. !decisions lists them.")
    grounds, question = fields.get("evidence", ""), fields.get("open", "")
    reversed_number = int(reverses[1]) if reverses[1] else None
    return Decided(
        number=decisions.add(
            call.tx, team.id, call.person, fields["decision"], grounds, question, reversed_number
        )
    )


@command(_GROUP, Rank.GUEST)
def decisions_(call: Call, team: Team) -> Reply:
    """Shows the newest entries of the team's decision log, and attaches it whole as Markdown."""
    log = decisions.log_of(call.tx, team.id)
    shown = DecisionLog(team=team.name, newest=tuple(log[-_NEWEST_SHOWN:]), total=len(log))
    if not log:
        return shown
    return shown, File(
        name=f"decisions-{team.name}.md", mime="text/markdown", text=as_markdown(team.name, log)
    )
