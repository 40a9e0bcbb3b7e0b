"""A project's state in GitHub's JSON. The schemas fill in whatever is left out here."""


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def page_of(project, item):
    return f"https://github.example/{project.name}/{'pull' if item.head else 'issues'}/{item.number}"


def _item(project, item):
    return {
        "number": item.number,
        "node_id": f"{project.name}#{item.number}",
        "title": item.title,
        "body": item.body or None,
        "state": item.state,
        "user": user(item.author),
        "labels": [{"name": name} for name in item.labels],
        "updated_at": item.updated_at,
        "html_url": page_of(project, item),
    }


def issue(project, item):
    return _item(project, item) | ({"pull_request": {}} if item.head else {})


def listed_pull(project, pull):
    home = f"{pull.author}/fork" if pull.fork else project.name
    return _item(project, pull) | {
        "draft": pull.draft,
        "head": {"ref": pull.branch, "sha": pull.head, "repo": {"full_name": home}},
        "base": {"ref": pull.base, "sha": project.tips[pull.base], "repo": {"full_name": project.name}},
        "merged_at": pull.merge_commit and pull.updated_at,
        # Until the merge, GitHub shows a trial merge here.
        "merge_commit_sha": pull.merge_commit or "f" * 40,
    }


def whole_pull(project, pull):
    # GitHub starts to work out whether it merges only when it is first asked.
    state = merge_state(project, pull) if pull.looked_at == pull.head and pull.state == "open" else "unknown"
    pull.looked_at = pull.head
    return listed_pull(project, pull) | {
        "merged": bool(pull.merge_commit),
        "merged_by": user(pull.merged_by),
        "mergeable": None if state == "unknown" else state != "dirty",
        "mergeable_state": state,
    }


def merge_state(project, pull):
    if project.merged_tree(pull) is None:
        return "dirty"
    if pull.draft:
        return "draft"
    verdicts = list({review["by"]: review["state"] for review in pull.reviews}.values())
    for rule in project.rules:
        needed = rule.get("parameters", {}).get("required_approving_review_count", 0)
        if verdicts.count("APPROVED") < needed or (needed and "CHANGES_REQUESTED" in verdicts):
            return "blocked"
    runs = {run["name"]: run for run in project.runs + project.check_runs if run["sha"] == pull.head}
    results = [*(run["conclusion"] for run in runs.values()), *project.statuses.get(pull.head, {}).values()]
    return "clean" if set(results) <= {"success", "skipped", "neutral"} else "unstable"


def event(record):
    shown = {name: record[name] for name in ("id", "event", "created_at")}
    return shown | record["more"] | {"actor": user(record["by"])}


def comment(project, item, record):
    url = f"{page_of(project, item)}#issuecomment-{record['id']}"
    return {"id": record["id"], "body": record["body"], "user": user(record["by"]), "html_url": url}


def progress(run):
    return {"status": "completed" if run["conclusion"] else "in_progress", "conclusion": run["conclusion"]}
