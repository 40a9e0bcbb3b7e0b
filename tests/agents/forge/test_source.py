import pytest

from agents.forge.source import parse_source
from config.github import GitHubSettings
from config.problem import Problem
from config.settings import Settings

SIGNED_IN = Settings(github=GitHubSettings(token="a-token"))


@pytest.mark.parametrize(
    ("text", "kind", "location"),
    [
        (" acme/api ", "github", "acme/api"),
        ("acme/api.js.git", "github", "acme/api.js"),
        ("https://GitHub.com/acme/api.git/", "github", "acme/api"),
        ("https://github.com/acme/api/issues/3", "github", "acme/api"),
        ("github.com/acme/api", "github", "acme/api"),
        ("git@github.com:acme/api.git", "github", "acme/api"),
        ("https://github.com.example.org/acme/api", "url", "https://github.com.example.org/acme/api"),
        ("git@example.org:acme/api.git", "url", "git@example.org:acme/api.git"),
        ("https://ada@example.org/api.git", "url", "https://ada@example.org/api.git"),
        ("file:///srv/my%20repo", "path", "/srv/my repo"),
        ("/srv/other/../my repo/", "path", "/srv/my repo"),
    ],
)
def test_a_repository_is_recognised_as_people_write_it(text, kind, location):
    source = parse_source(text, SIGNED_IN)
    assert (source.kind, source.location) == (kind, location)


def test_a_folder_wins_over_a_github_name(tmp_path, monkeypatch):
    (tmp_path / "acme/api").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert parse_source("acme/api", SIGNED_IN).location == str(tmp_path / "acme/api")


def test_without_a_sign_in_a_github_url_is_plain_git():
    assert parse_source("git@github.com:acme/api.git", Settings()).kind == "url"


def test_an_enterprise_server_takes_the_place_of_github():
    settings = Settings(github=GitHubSettings(token="a-token", api_url="https://git.example.org/"))
    assert settings.github.api_url == "https://git.example.org/api/v3"
    assert parse_source("https://git.example.org/acme/api", settings).kind == "github"
    assert parse_source("https://github.com/acme/api", settings).kind == "url"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "--upload-pack=true",
        "ext::true",
        "ssh://-oProxyCommand=true/x",
        "https://ada:hunter2@example.org/api",
        f"https://ghp_hunter2{'x' * 30}@example.org/api",
        "ftp://example.org/api",
        "https://[oops/api",
        "a\nb",
        "~nobody-of-this-name/api",
        "x" * 5000,
    ],
)
def test_what_is_unsafe_or_no_repository_is_refused_without_repeating_a_secret(text):
    with pytest.raises(Problem) as refusal:
        parse_source(text, SIGNED_IN)
    assert "hunter2" not in str(refusal.value)


def test_the_allowlist_covers_names_urls_and_real_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/link").symlink_to(tmp_path / "private")
    settings = SIGNED_IN.but(repos=("acme/*", "~/dev/*", "https://*.example.org/*"))
    for text in ("Acme/api", "https://github.com/acme/api", "~/dev/a/b", "https://git.example.org/a/b"):
        parse_source(text, settings)
    for text in ("acmes/api", "/acme/api", "~/dev/../private", "~/dev/link", "https://x.test/.example.org/a"):
        with pytest.raises(Problem, match="Add it to `repos`"):
            parse_source(text, settings)
