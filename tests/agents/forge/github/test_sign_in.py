import subprocess
import sys
from base64 import b64encode

import pytest
from pydantic import ValidationError

from agents.forge.github import check_github
from agents.forge.github.api import api_for
from agents.forge.github.comments import keep_comment
from agents.forge.github.forge import GitHubForge
from agents.forge.refusals import NotYet
from agents.workspace.repository import Repository
from config.github import GitHubSettings
from config.problem import Problem, Transient
from tests.support.github.server import HOURLY_QUOTA


async def test_a_token_and_an_app_both_say_who_they_are(github):
    assert await check_github(github.settings(token=f" {github.token}\n")) == "patchbot"
    assert await check_github(github.app_settings()) == "patchroom-app[bot]"


async def test_a_failed_sign_in_names_the_remedy(github, tmp_path):
    (tmp_path / "notes.txt").write_text("no key")
    app = github.app_settings()
    for settings, remedy in [
        (github.settings(token=""), "Set github.token"),
        (github.settings(token="wrong"), "wrong or has expired. Put a new one"),
        (app.but(app_id="43"), "Check github.app_id"),
        (app.but(private_key_file=tmp_path / "notes.txt"), "not a readable private key"),
    ]:
        with pytest.raises(Problem, match=remedy):
            await check_github(settings)


@pytest.mark.parametrize(
    "written",
    [
        {"api_url": "http://git.example.org"},
        {"token": "“curly”"},
        {"app_id": "1"},
        {"app_id": "1", "token": "t"},
    ],
)
def test_settings_that_would_leak_the_token_or_not_sign_in_are_refused(written):
    with pytest.raises(ValidationError):
        GitHubSettings(**written)


async def test_an_app_leases_one_token_and_replaces_it_when_it_is_revoked(github, project, tmp_path):
    api = api_for(github.app_settings(), project.name)
    await GitHubForge(api, Repository(tmp_path / "clone.git")).fetch()
    await api.about()
    assert len(github.tokens) == 2
    github.tokens.clear()
    with pytest.raises(Transient):
        await api.about()
    assert (await api.about()).full_name == "acme/api"


async def test_the_token_is_in_no_command_line_file_or_log(github, api, tmp_path, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "commands.txt"))
    clone = Repository(tmp_path / "clone.git")
    forge = GitHubForge(api, clone)
    await forge.fetch()
    fix = await clone.amend(await clone.resolve("main"), {"app.py": b"new\n"}, "Fix")
    await forge.propose("patchroom/api-1", fix, "main", "Fix", "Text", draft=False)
    written = caplog.text.encode() + b"".join(f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
    assert b"send-pack" in written
    assert github.token.encode() not in written
    assert b64encode(f"x-access-token:{github.token}".encode()) not in written


async def test_git_failures_are_explained_and_can_wait(github, api, tmp_path):
    clone = Repository(tmp_path / "clone.git")
    with pytest.raises(NotYet, match="can't find acme/apl"):
        await GitHubForge(api_for(github.settings(), "acme/apl"), clone).fetch()
    with pytest.raises(NotYet, match="wrong or has expired"):
        await GitHubForge(api_for(github.settings(token="old"), "acme/api"), clone).fetch()
    forge = GitHubForge(api, clone)
    await forge.fetch()
    github.denied.add("contents=write")
    with pytest.raises(NotYet, match="Write access to repository not granted"):
        await forge.deliver("patchroom/api-1", await clone.resolve("main"))


async def test_a_missing_permission_is_named(github, project, api):
    github.denied.add("pull_requests=write")
    with pytest.raises(NotYet, match="Give the token the permission pull_requests=write"):
        await keep_comment(api, project.open_issue("Bug").number, "summary", "Text")


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (None, 1800),
        ({"status": 403, "message": "You have exceeded a secondary rate limit"}, 60),
        ({"status": 429, "headers": {"Retry-After": "120"}}, 120),
    ],
)
async def test_nothing_more_is_asked_until_a_rate_limit_lifts(github, api, fault, seconds):
    if fault:
        github.fail("GET", **fault)
    else:
        github.quota_used = HOURLY_QUOTA
    for _ in range(2):
        with pytest.raises(Transient, match="rate limit") as limit:
            await api.about()
        assert limit.value.retry_after == pytest.approx(seconds, abs=20)
    assert len(github.requests) == 1


def test_githubkit_is_not_imported_until_it_is_needed():
    code = "import sys, agents.forge.forge; sys.exit('githubkit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
