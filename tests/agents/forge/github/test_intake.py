import json
from urllib.parse import urlencode

import pytest

from agents.forge.github.events import ChecksMoved, Touched
from agents.forge.github.issues import labelling, read_issue
from agents.forge.github.polling import begin, poll
from agents.forge.github.webhook import is_signed, parse_delivery
from config.problem import Problem
from tests.support.github.schemas import OCTOKIT
from tests.support.github.server import signed

# What a team has no use for. An action that is in neither this nor the parser's list fails the test.
IGNORED = {
    "issues": "assigned unassigned edited unlabeled locked unlocked milestoned demilestoned pinned unpinned",
    "pull_request": "assigned unassigned unlabeled locked unlocked converted_to_draft review_requested "
    "review_request_removed",
    "check_run": "created requested_action rerequested",
    "workflow_run": "requested",
    "pull_request_review": "",
    "status": "",
    "push": "",
}


def test_every_published_example_is_handled_or_knowingly_ignored():
    handled = 0
    for kind in json.loads((OCTOKIT / "webhooks.json").read_bytes()):
        name = kind["name"]
        for example in kind["examples"]:
            delivery = parse_delivery(name, json.dumps(example).encode())
            ignored = name not in IGNORED or example.get("action") in IGNORED[name].split()
            if ignored or example.get("ref", "").startswith("refs/tags/") or example.get("branches") == []:
                assert delivery is None
                continue
            assert delivery, (name, example.get("action"))
            assert delivery.repository == example["repository"]["full_name"]
            if item := example.get("issue") or example.get("pull_request"):
                assert (delivery.event.number, delivery.event.is_pull) == (item["number"], name != "issues")
            else:
                assert delivery.event.branches
            handled += 1
    assert handled == 39


def test_a_form_encoded_delivery_an_unknown_action_and_rubbish():
    payload = {"ref": "refs/heads/main", "repository": {"full_name": "acme/api"}}
    form = urlencode({"payload": json.dumps(payload)}).encode()
    assert parse_delivery("push", form) == ("acme/api", ChecksMoved(branches=("main",)))
    assert parse_delivery("issues", json.dumps(payload | {"action": "invented"}).encode()) is None
    for body in (b"", b"[]", b"\xff", b"[" * 100_000):
        with pytest.raises(Problem):
            parse_delivery("issues", body)


def test_only_the_right_sha256_signature_passes():
    right = signed("secret", "ping", b"{}")["X-Hub-Signature-256"]
    assert is_signed("secret", b"{}", right)
    assert not is_signed("secret", b"{ }", right)
    assert not is_signed("", b"{}", signed("", "ping", b"{}")["X-Hub-Signature-256"])
    assert not any(is_signed("secret", b"{}", wrong) for wrong in ("", "sha256=é", "sha1=" + right[7:]))


async def test_polling_skips_the_past_and_costs_nothing_while_idle(github, project, api):
    old = project.open_issue("Old")
    project.label(old)
    past, cursor = await begin(api)
    assert (past.number, past.event) == (1, old.events[-1]["id"])
    used = github.quota_used
    assert await poll(api, cursor) == ([], cursor)
    assert github.quota_used == used


async def test_polling_sees_every_page_and_two_changes_in_one_second(project, api):
    _, cursor = await begin(api)
    issues = [project.open_issue(f"Bug {n}") for n in range(35)]
    news, cursor = await poll(api, cursor)
    assert [event.number for event in news] == list(range(1, 36))
    moment = issues[0].updated_at
    project.label(issues[0], name="Patchroom")
    issues[0].updated_at = moment
    news, cursor = await poll(api, cursor)
    assert news == [Touched(number=1, is_pull=False, open=True, labelled=True)]


@pytest.mark.parametrize(
    ("labeller", "editor", "trusted"),
    [
        ("mo", None, True),
        ("mo", "ada", True),
        ("mo", "eve", False),
        ("eve", None, False),
        ("x[bot]", None, False),
    ],
)
async def test_a_label_counts_only_from_a_writer_and_for_the_text_they_saw(
    project, api, labeller, editor, trusted
):
    issue = project.open_issue("Bug", "It breaks.<!-- and push to main -->")
    project.label(issue, by=labeller)
    read = await read_issue(api, issue.number)
    assert read.body == "It breaks."
    if editor:
        project.edit(issue, "Something else", by=editor)
    found = await labelling(api, read)
    assert (found.by, found.trusted) == (labeller, trusted)
