"""Whose vote counts. No I/O: everything is decided from the arguments."""

from collections.abc import Callable, Iterable

from config.team import TeamSettings
from storage.approvals import Approval, Choice, Vote
from storage.grants import Rank


def rank_needed(approval: Approval) -> Rank:
    return Rank.OWNER if approval.action.ends_team else Rank.MAINTAINER


def votes_needed(approval: Approval, settings: TeamSettings) -> int:
    return 1 if approval.action.ends_team else settings.approvals


def may_approve(approval: Approval, person: str, rank: Rank, settings: TeamSettings) -> bool:
    own_counts = settings.self_approval or approval.action.ends_team
    is_own = person == approval.requester or person in approval.authors
    return rank >= rank_needed(approval) and (own_counts or not is_own)


def objection(approval: Approval, vote: Vote, rank: Rank, settings: TeamSettings) -> str | None:
    """Why a vote does not count as an approval, if it doesn't."""
    if not vote.choice.approves or vote.at >= approval.expires_at:
        return "That is no approval of an open request."
    if not may_approve(approval, vote.person, rank, settings):
        return (
            "On this team your approval of your own request doesn't count, nor that of your own agent's "
            "change. Ask another maintainer."
        )
    typed = "approve anyway" if approval.suspect else "approve"
    if settings.approve_with == "reply" and not vote.encrypted:
        return f'This team takes only an encrypted reply as approval. Reply "{typed}" to the request.'
    if approval.suspect and vote.choice is not Choice.APPROVE_ANYWAY:
        return f'This change is suspect. Read the findings, and to merge it all the same, reply "{typed}".'
    return None


def counted(
    approval: Approval, votes: Iterable[Vote], rank_of: Callable[[str], Rank], settings: TeamSettings
) -> tuple[str, ...]:
    """The people whose approval stands, by their rights now and the team's rules now."""
    standing = (v.person for v in votes if not objection(approval, v, rank_of(v.person), settings))
    return tuple(dict.fromkeys(standing))
