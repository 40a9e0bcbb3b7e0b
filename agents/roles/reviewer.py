"""The reviewer proves someone's pull request and reads it. All it can write is one plain comment."""

import asyncio

from agents.approval import requests
from agents.engine.turn import Done, Drop, Stuck, Turn
from agents.facts import Method, Patch
from agents.forge.github.checks import commit_checks
from agents.forge.github.comments import keep_comment
from agents.forge.github.markdown import visible_text
from agents.forge.github.pulls import Files, read_files, read_pull
from agents.forge.github.shapes import Pull
from agents.github import texts
from agents.jobs.gates import Prove
from agents.jobs.github import FetchPull
from agents.jobs.models import Review
from agents.jobs.repository import Combine, FetchBase, MergeBase, Size
from agents.messages.github import ForkRequest, Link, Reviewed
from agents.messages.runs import SentBack
from agents.roles.asking import ask
from agents.roles.following import api_of
from agents.roles.patches import CHANGED
from agents.roles.verifier import clear_setup
from config.problem import Transient
from storage import feeds
from storage.approvals import Action


async def work(turn: Turn) -> Done:
    api, pull = api_of(turn), await _open_pull(turn)
    if turn.facts.patch and turn.patch.commit != pull.head.sha:
        return _moved(turn)
    files = await read_files(api, pull.number)
    if not turn.facts.patch:
        await _pin(turn, pull, files)
    commit = turn.patch.commit
    if pull.from_fork:
        await _clear_fork(turn, pull)
    base, head = await _to_test(turn)
    await clear_setup(turn, base, head)
    proof = await turn.job(Prove(recipe=turn.base.recipe, base=base, head=head))
    turn.learn(proof=proof)
    turn.record("verdict", proof)
    prose = ""
    if turn.has_model:
        description = await asyncio.to_thread(visible_text, pull.body)
        prose = await turn.job(
            Review(title=pull.title, description=description, diff=files.diff, proof=proof)
        )
        turn.record("claim", {"about": "review", "text": prose})
    text = texts.review(commit, proof, files, await commit_checks(api, commit), prose)
    text = await turn.crew.db.read(lambda tx: tx.redactor.text(text))
    if (await _open_pull(turn)).head.sha != commit:
        return _moved(turn)
    url = await keep_comment(api, pull.number, "review", text)
    turn.record("review_publication", {"comment": url, "commit": commit})
    comment = Link(number=pull.number, url=url)
    return Done(Reviewed(verdict=proof.verdict, reason=proof.reason, commit=commit, comment=comment))


async def _open_pull(turn: Turn) -> Pull:
    pull = await read_pull(api_of(turn), turn.card.details.pull)
    if not pull.open:
        raise Drop(f"Pull request #{pull.number} is no longer open.")
    return pull


async def _pin(turn: Turn, pull: Pull, files: Files) -> None:
    commit = pull.head.sha
    if await turn.job(FetchPull(number=pull.number)) != commit:
        raise Transient(f"The head of pull request #{pull.number} keeps moving.")
    base = await turn.job(FetchBase(branch=pull.base.ref, build=turn.run.policy.build))
    size = Size(files=files.count, added=files.added, removed=files.removed)
    turn.learn(
        base=base,
        patch=Patch(commit=commit, method=Method.PERSON, size=size, paths=(), summary=pull.head.ref),
    )
    left_out = f"# {files.left_out:,} of the files are not shown. See {pull.html_url}\n" * bool(
        files.left_out
    )
    turn.record("pull_request", {"number": pull.number, "url": pull.html_url, "commit": commit})
    shown = {"size": size, "diff": left_out + files.diff, "whole": not left_out}
    turn.record("patch", {"commit": commit, "base": base.commit, "method": Method.PERSON, **shown})
    await turn.commit(lambda tx: feeds.note(tx, turn.team.id, pull.number, head=commit))


async def _clear_fork(turn: Turn, pull: Pull) -> None:
    """Anyone can open a pull request, so its code runs only after a maintainer has seen this very commit."""
    patch, link = turn.patch, Link(number=pull.number, url=pull.html_url)
    if turn.facts.fork_approved != patch.commit:
        request = ForkRequest(
            card=turn.card.id, title=pull.title, patch=patch, pull=link, author=pull.user.login
        )
        await ask(turn, Action.REVIEW, request)
        turn.learn(fork_approved=patch.commit)
        await turn.commit(
            lambda tx: requests.consume(
                tx, turn.run, Action.REVIEW, turn.base.branch, patch.commit, turn.account
            )
        )


async def _to_test(turn: Turn) -> tuple[str, str]:
    """The merge as it would be now, or if that conflicts, the change on its own base."""
    base, commit = turn.base.commit, turn.patch.commit
    fork = await turn.job(MergeBase(one=base, other=commit))
    if fork is None:
        raise Stuck("The pull request shares no history with its base branch.")
    merge = await turn.job(Combine(name=None, base=base, head=commit, message="Trial merge"))
    return (base, merge.commit) if merge.commit else (fork, commit)


def _moved(turn: Turn) -> Done:
    reason = "The pull request has a new commit, so the review starts again."
    turn.learn(patch=None, proof=None)
    turn.then(lambda tx: requests.void(tx, turn.run, reason))
    return Done(SentBack(reason=reason), CHANGED)
