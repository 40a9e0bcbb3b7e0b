"""One repository on the stand-in, and what people and CI do to it. Names are logins."""

import itertools
import shutil
import subprocess
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import wraps

from tests.support.repos import commit, git, make_repo

BOT = "patchbot"
_ids = itertools.count(1000)

_GUARDS_WORKFLOWS = """#!/bin/sh
while read old new ref; do
  if git log --name-only --format= "$new" --not --all | grep -q '^.github/workflows/'; then
    echo 'refusing to allow a Personal Access Token to create or update workflow without `workflow` scope'
    exit 1
  fi
done
"""


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Item:
    """An issue, or with `head` a pull request."""

    number: int
    title: str
    body: str
    author: str
    state: str = "open"
    labels: list = field(default_factory=list)
    updated_at: str = field(default_factory=now)
    edited: tuple | None = None
    events: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    branch: str = ""
    head: str = ""
    base: str = "main"
    fork: bool = False
    draft: bool = False
    reviews: list = field(default_factory=list)
    looked_at: str = ""
    queued: bool = False
    merged_by: str | None = None
    merge_commit: str | None = None
    method: str = ""


def _alone(action):
    @wraps(action)
    def locked(self, *arguments, **options):
        with self.lock:
            return action(self, *arguments, **options)

    return locked


class Project:
    def __init__(self, folder, name, files, announce):
        self.name, self.bare, self._work, self._announce = (
            name,
            folder / f"{name}.git",
            folder / name,
            announce,
        )
        self.lock = threading.RLock()
        self.rights = {"ada": "admin", "mo": "write", BOT: "write"}
        self.items, self.runs, self.check_runs, self.statuses = {}, [], [], {}
        self.methods = {"merge", "squash", "rebase"}
        self.rules = []
        # Called with each commit that arrives on a branch, as CI would be.
        self.on_push = lambda branch, sha: None
        if isinstance(files, dict):
            make_repo(self._work, files)
        else:
            shutil.copytree(files, self._work, symlinks=True)
        git(folder, "clone", "--quiet", "--bare", self._work, self.bare)
        git(self.bare, "config", "http.receivepack", "true")
        self.tips = self._read_tips()

    @property
    def pulls(self):
        return [item for item in self.items.values() if item.head]

    def read(self, path, ref="main"):
        return git(self.bare, "show", f"{ref}:{path}") + "\n"

    def guard_workflows(self):
        hook = self.bare / "hooks/pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(_GUARDS_WORKFLOWS)
        hook.chmod(0o755)
        return hook

    @_alone
    def push(self, branch, files, message="Change files"):
        sha = self._commit(self.tips.get(branch, self.tips["main"]), files, message, f"refs/heads/{branch}")
        self.pushed()
        return sha

    @_alone
    def delete_branch(self, branch):
        git(self.bare, "update-ref", "-d", f"refs/heads/{branch}")
        self.pushed()

    @_alone
    def pushed(self):
        before, self.tips = self.tips, self._read_tips()
        for pull in self.pulls:
            if pull.state == "open" and not pull.fork and self.tips.get(pull.branch) != pull.head:
                if pull.branch in self.tips:
                    self._move_head(pull, self.tips[pull.branch], "synchronize")
                else:
                    self.close(pull, by=BOT)
        for branch, sha in self.tips.items():
            if before.get(branch) != sha:
                self.on_push(branch, sha)
                self._announce(self, "push", {"ref": f"refs/heads/{branch}"})

    @_alone
    def open_issue(self, title, body="", by="eve"):
        issue = self._add(title, body, by)
        self._touch(issue, "opened")
        return issue

    @_alone
    def open_pull(self, title, files, by="mo", fork=False, draft=False):
        branch = f"change-{len(self.items) + 1}"
        ref = f"refs/forks/{branch}" if fork else f"refs/heads/{branch}"
        head = self._commit(self.tips["main"], files, title, ref)
        self.pushed()
        return self.propose(title, "", by, head, branch=branch, fork=fork, draft=draft)

    @_alone
    def propose(self, title, body, by, head, **more):
        pull = self._add(title, body, by, **more)
        self._move_head(pull, head, "opened")
        return pull

    @_alone
    def push_to(self, pull, files):
        if not pull.fork:
            return self.push(pull.branch, files)
        self._move_head(
            pull, self._commit(pull.head, files, "More", f"refs/forks/{pull.branch}"), "synchronize"
        )
        return pull.head

    @_alone
    def label(self, item, by="mo", name="patchroom"):
        item.labels = [*{*item.labels, name}]
        self.record(item, "labeled", by, label={"name": name, "color": "ffffff"})

    @_alone
    def edit(self, item, body, by="eve"):
        item.body, item.edited = body, (now(), by)
        self._touch(item, "edited")

    @_alone
    def close(self, item, by="mo"):
        item.state = "closed"
        self.record(item, "closed", by)

    @_alone
    def reopen(self, item, by="mo"):
        item.state = "open"
        self.record(item, "reopened", by)

    @_alone
    def comment(self, item, body, by="eve"):
        item.comments.append({"id": next(_ids), "body": body, "by": by})
        item.updated_at = now()
        return item.comments[-1]

    @_alone
    def review(self, pull, state, body="", by="mo", remarks=()):
        """`remarks` are (path, line, text)."""
        pull.reviews.append({"id": next(_ids), "state": state, "body": body, "by": by, "remarks": remarks})
        self._touch(pull, "submitted", "pull_request_review")

    @_alone
    def workflow(self, sha, conclusion, log="", name="CI", event="push"):
        """A conclusion of None is a run under way."""
        self.runs.append(
            {"id": next(_ids), "sha": sha, "name": name, "conclusion": conclusion, "log": log, "event": event}
        )
        for branch in [branch for branch, tip in self.tips.items() if tip == sha and conclusion]:
            self._announce(
                self, "workflow_run", {"action": "completed", "workflow_run": {"head_branch": branch}}
            )

    @_alone
    def check_run(self, sha, name, conclusion, summary=""):
        self.check_runs = [run for run in self.check_runs if (run["sha"], run["name"]) != (sha, name)]
        self.check_runs.append({"sha": sha, "name": name, "conclusion": conclusion, "summary": summary})

    @_alone
    def status(self, sha, context, state):
        self.statuses.setdefault(sha, {})[context] = state

    @_alone
    def merge(self, pull, by="mo", method="merge"):
        base = self.tips[pull.base]
        parents = ["-p", base, *(["-p", pull.head] if method == "merge" else [])]
        message = f"{pull.title} (#{pull.number})"
        pull.merge_commit = git(self.bare, "commit-tree", *parents, "-m", message, self.merged_tree(pull))
        git(self.bare, "update-ref", f"refs/heads/{pull.base}", pull.merge_commit, base)
        pull.merged_by, pull.method, pull.queued = by, method, False
        self.close(pull, by)
        for issue in self.items.values():
            if f"Fixes #{issue.number}" in pull.body.splitlines() and issue.state == "open":
                self.close(issue, by)
        self.pushed()
        return pull.merge_commit

    def merged_tree(self, pull):
        """None if it conflicts."""
        command = ["git", "merge-tree", "--write-tree", self.tips[pull.base], pull.head]
        merged = subprocess.run(command, cwd=self.bare, capture_output=True, text=True)
        return None if merged.returncode else merged.stdout.strip()

    @_alone
    def record(self, item, event, by, **more):
        item.events.append({"id": next(_ids), "event": event, "by": by, "created_at": now(), "more": more})
        self._touch(item, event)

    def _add(self, title, body, by, **more):
        number = len(self.items) + 1
        self.items[number] = Item(number, title, body, by, **more)
        return self.items[number]

    def _move_head(self, pull, sha, action):
        pull.head = sha
        git(self.bare, "update-ref", f"refs/pull/{pull.number}/head", sha)
        self._touch(pull, action)

    def _touch(self, item, action, event=None):
        item.updated_at = now()
        listed = {"number": item.number, "state": item.state, "updated_at": item.updated_at}
        listed["labels"] = [{"name": name} for name in item.labels]
        name, key = ("pull_request", "pull_request") if item.head else ("issues", "issue")
        self._announce(self, event or name, {"action": action, key: listed})

    def _commit(self, parent, files, message, ref):
        git(self._work, "fetch", "--quiet", self.bare, parent)
        git(self._work, "checkout", "--quiet", "--detach", parent)
        sha = commit(self._work, files, message)
        git(self.bare, "fetch", "--quiet", self._work, f"+HEAD:{ref}")
        return sha

    def _read_tips(self):
        listed = git(self.bare, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())


def actions_log(command, output):
    """As a runner writes it."""
    lines = [
        *("##[group]Run actions/checkout@v4", "##[endgroup]", "Syncing repository"),
        *(f"##[group]Run {command}", command, "env:", "  CI: true", "##[endgroup]"),
        *output.splitlines(),
        *(
            "##[error]Process completed with exit code 1.",
            "Post job cleanup.",
            "Cleaning up orphan processes",
        ),
    ]
    return "\ufeff" + "".join(f"2026-01-02T10:00:00.1234567Z {line}\r\n" for line in lines)


def needs_reviews(count, **more):
    return {"type": "pull_request", "parameters": {"required_approving_review_count": count, **more}}
