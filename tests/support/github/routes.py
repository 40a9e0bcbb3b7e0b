"""The operations that the stand-in serves, under the paths of GitHub's own description."""

import re
import zlib
from dataclasses import dataclass

from tests.support.github import views
from tests.support.repos import git

ROUTES = []
REPO = "/repos/{owner}/{repo}"
LONGEST_TEXT = 65_536
MOST_FILES = 3000


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.status, self.body, self.headers = status, {"message": message, **more}, headers or {}


@dataclass
class Paged:
    """With `key`, the list is wrapped in an object that also holds `rest`."""

    items: list
    key: str = ""
    rest: dict | None = None


@dataclass
class Redirect:
    text: str


def invalid(message):
    return Refusal(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


def route(method, path, permission="metadata=read", status=200):
    pattern = re.sub(r"\{(\w+)\}", lambda found: f"(?P<{found[1]}>{_part(found[1])})", path)

    def register(serve):
        ROUTES.append((method, re.compile(pattern), path, permission, status, serve))
        return serve

    return register


def _part(name):
    return r"\d+" if name.endswith(("_number", "_id")) else ".+" if name in ("ref", "branch") else "[^/]+"


def _item(call):
    number = call.path.get("issue_number") or call.path["pull_number"]
    item = call.project.items.get(int(number))
    if item is None or ("pull_number" in call.path and not item.head):
        raise Refusal(404, "Not Found")
    return item


def _commit(call):
    ref = call.path["ref"].removeprefix("heads/")
    if ref not in call.project.tips and len(ref) != 40:
        raise Refusal(404, "Ref not found")
    return call.project.tips.get(ref, ref)


def _text(call):
    if len(call.body.get("body", "")) > LONGEST_TEXT:
        raise invalid("body is too long (maximum is 65536 characters)")
    return call.body.get("body", "")


@route("GET", REPO)
def repository(call):
    project = call.project
    return {
        "full_name": project.name,
        "default_branch": "main",
        "allow_merge_commit": "merge" in project.methods,
        "allow_squash_merge": "squash" in project.methods,
        "allow_rebase_merge": "rebase" in project.methods,
    }


@route("GET", REPO + "/collaborators/{username}/permission")
def permission(call):
    if call.path["username"].endswith("[bot]"):
        raise Refusal(404, f"{call.path['username']} is not a user")
    return {"permission": call.project.rights.get(call.path["username"], "read")}


@route("GET", REPO + "/rules/branches/{branch}")
def rules(call):
    return Paged(call.project.rules)


@route("GET", REPO + "/issues", "issues=read")
def issues(call):
    items = [
        item for item in call.project.items.values() if call.query.get("state", "open") in ("all", item.state)
    ]
    items.sort(key=lambda item: (item.updated_at * (call.query.get("sort") == "updated"), item.number))
    return Paged([views.issue(call.project, item) for item in reversed(items)])


@route("GET", REPO + "/issues/events", "issues=read")
def all_events(call):
    events = [views.event(event) for item in call.project.items.values() for event in item.events]
    return Paged(sorted(events, key=lambda event: -event["id"]))


@route("GET", REPO + "/issues/{issue_number}", "issues=read")
def issue(call):
    return views.issue(call.project, _item(call))


@route("GET", REPO + "/issues/{issue_number}/timeline", "issues=read")
@route("GET", REPO + "/issues/{issue_number}/events", "issues=read")
def events(call):
    return Paged([views.event(event) for event in _item(call).events])


@route("GET", REPO + "/issues/{issue_number}/comments", "issues=read")
def comments(call):
    return Paged([views.comment(call.project, _item(call), comment) for comment in _item(call).comments])


@route("POST", REPO + "/issues/{issue_number}/comments", "pull_requests=write", 201)
def add_comment(call):
    return views.comment(
        call.project, _item(call), call.project.comment(_item(call), _text(call), call.login)
    )


@route("PATCH", REPO + "/issues/comments/{comment_id}", "pull_requests=write")
def edit_comment(call):
    for item in call.project.items.values():
        for comment in item.comments:
            if comment["id"] == int(call.path["comment_id"]):
                comment["body"] = _text(call)
                return views.comment(call.project, item, comment)
    raise Refusal(404, "Not Found")


@route("GET", REPO + "/pulls", "pull_requests=read")
def pulls(call):
    owner, _, branch = call.query.get("head", "").partition(":")
    found = [pull for pull in call.project.pulls if call.query.get("state", "open") in ("all", pull.state)]
    if owner == call.path["owner"]:
        found = [pull for pull in found if pull.branch == branch and not pull.fork]
    return Paged([views.listed_pull(call.project, pull) for pull in reversed(found)])


@route("POST", REPO + "/pulls", "pull_requests=write", 201)
def open_pull(call):
    project, branch, base = call.project, call.body["head"], call.body["base"]
    if branch not in project.tips or base not in project.tips:
        raise invalid("head or base is invalid")
    if any(pull.branch == branch and pull.state == "open" for pull in project.pulls):
        raise invalid(f"A pull request already exists for {call.path['owner']}:{branch}.")
    if not git(project.bare, "rev-list", "-n1", f"{base}..{branch}"):
        raise invalid(f"No commits between {base} and {branch}")
    more = {"branch": branch, "base": base, "draft": call.body.get("draft", False)}
    pull = project.propose(call.body["title"], _text(call), call.login, project.tips[branch], **more)
    return views.whole_pull(project, pull)


@route("GET", REPO + "/pulls/{pull_number}", "pull_requests=read")
def pull(call):
    return views.whole_pull(call.project, _item(call))


@route("PATCH", REPO + "/pulls/{pull_number}", "pull_requests=write")
def edit_pull(call):
    pull, state = _item(call), call.body.get("state")
    if state == "open" and pull.state == "closed":
        if pull.merge_commit or call.project.tips.get(pull.branch) != pull.head:
            raise invalid(f"state cannot be changed. The {pull.branch} branch was force-pushed or recreated.")
        call.project.reopen(pull, call.login)
    if state == "closed" and pull.state == "open":
        call.project.close(pull, call.login)
    pull.body = _text(call) or pull.body
    return views.whole_pull(call.project, pull)


def _mergeable(call):
    pull = _item(call)
    if call.body.get("sha", pull.head) != pull.head:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    state = views.merge_state(call.project, pull)
    bypasses = call.project.rights.get(call.login) == "admin"
    if pull.state != "open" or state in ("dirty", "draft") or (state == "blocked" and not bypasses):
        raise Refusal(405, "Pull Request is not mergeable")
    return pull


@route("PUT", REPO + "/pulls/{pull_number}/merge", "contents=write")
def merge(call):
    pull, method = _mergeable(call), call.body.get("merge_method", "merge")
    if any(rule["type"] == "merge_queue" for rule in call.project.rules):
        raise Refusal(405, "Changes must be made through the merge queue")
    if method not in call.project.methods:
        raise Refusal(405, f"{method.title()} merges are not allowed on this repository.")
    return {"sha": call.project.merge(pull, call.login, method), "merged": True}


@route("PUT", REPO + "/pulls/{pull_number}/merge-async", "contents=write")
def enqueue(call):
    pull = _mergeable(call)
    if not pull.queued:
        pull.queued = True
        call.project.record(pull, "added_to_merge_queue", call.login)
    return {"status": "enqueued", "details": {"message": "In the merge queue"}}


@route("GET", REPO + "/pulls/{pull_number}/files", "pull_requests=read")
def files(call):
    pull, found = _item(call), []
    diff = git(call.project.bare, "diff", "--no-renames", f"{pull.base}...{pull.head}")
    for part in f"\n{diff}".split("\ndiff --git a/")[1 : MOST_FILES + 1]:
        patch = part[part.find("\n@@") + 1 :] if "\n@@" in part else ""
        counts = {"additions": patch.count("\n+"), "deletions": patch.count("\n-")}
        found.append({"filename": part.partition(" b/")[0], **counts} | ({"patch": patch} if patch else {}))
    return Paged(found)


@route("GET", REPO + "/pulls/{pull_number}/reviews", "pull_requests=read")
def reviews(call):
    return Paged(
        [
            {
                "id": review["id"],
                "state": review["state"],
                "body": review["body"],
                "user": views.user(review["by"]),
            }
            for review in _item(call).reviews
        ]
    )


@route("GET", REPO + "/pulls/{pull_number}/reviews/{review_id}/comments", "pull_requests=read")
def remarks(call):
    (review,) = (review for review in _item(call).reviews if review["id"] == int(call.path["review_id"]))
    return Paged([{"path": path, "line": line, "body": text} for path, line, text in review["remarks"]])


@route("GET", REPO + "/commits/{ref}/status", "statuses=read")
def combined_status(call):
    sha = _commit(call)
    states = call.project.statuses.get(sha, {})
    order = ("failure", "error", "pending", "success")
    overall = min(states.values(), key=order.index, default="pending")
    statuses = [{"context": context, "state": state} for context, state in states.items()]
    return Paged(statuses, "statuses", {"sha": sha, "state": overall})


@route("GET", REPO + "/commits/{ref}/check-runs", "checks=read")
def check_runs(call):
    found = [
        {
            "name": run["name"],
            "app": {"slug": app},
            "output": {"summary": run.get("summary")},
            **views.progress(run),
        }
        for app, runs in (("github-actions", call.project.runs), ("other-ci", call.project.check_runs))
        for run in runs
        if run["sha"] == _commit(call)
    ]
    return Paged(found, "check_runs")


@route("GET", REPO + "/actions/runs", "actions=read")
def workflow_runs(call):
    found = [
        {name: run[name] for name in ("id", "name", "event")}
        | {"workflow_id": zlib.crc32(run["name"].encode()), **views.progress(run)}
        for run in reversed(call.project.runs)
        if call.query.get("head_sha", run["sha"]) == run["sha"]
    ]
    return Paged(found, "workflow_runs")


def _run(call, name):
    return next(run for run in call.project.runs if run["id"] == int(call.path[name]))


@route("GET", REPO + "/actions/runs/{run_id}/jobs", "actions=read")
def jobs(call):
    run = _run(call, "run_id")
    url = f"https://github.example/{call.project.name}/actions/runs/{run['id']}"
    passed = {"id": 1, "name": "lint", "status": "completed", "conclusion": "success"}
    return Paged([passed, {"id": run["id"], "name": "test", "html_url": url, **views.progress(run)}], "jobs")


@route("GET", REPO + "/actions/jobs/{job_id}/logs", "actions=read")
def job_log(call):
    if not (log := _run(call, "job_id")["log"]):
        raise Refusal(410, "Gone")
    return Redirect(log)
