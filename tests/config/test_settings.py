import pytest

from config.home import Home
from config.problem import Problem
from config.settings import Settings, load_settings, write_first_settings
from config.team import TeamSettings


def load(tmp_path, text):
    home = Home(tmp_path)
    home.settings.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(home)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    text = 'owners: ["@ada:example.org"]\r\n\r\nmatrix:\r\n  encrypt_rooms: No\r\n  prefix: no\r\ngithub:\r\n'
    settings = load(tmp_path, text.encode(encoding))
    assert settings.owners == ("@ada:example.org",)
    assert (settings.matrix.encrypt_rooms, settings.matrix.prefix) == (False, "no")


def test_a_variable_is_read_from_the_environment_and_known_as_a_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("SHARED", "a: b #c")
    assert "a: b #c" in load(tmp_path, "matrix:\n  shared_secret: ${SHARED}\n").secrets()


def test_the_first_settings_file_is_private_and_changes_no_default(tmp_path):
    home = Home(tmp_path / "new")
    write_first_settings(home)
    assert home.settings.stat().st_mode & 0o777 == 0o600
    assert load_settings(home).model_dump() == Settings().model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: a:b\nownres: []\n", "line 2: unknown key ownres. Did you mean owners?"),
        ("model: a:b\n\nmodel: c:d\n", "line 3: model is already set on line 1"),
        ("owners:\n  - '@a:b'\n  - ada\n", "line 3: owners.1: write a whole Matrix id"),
        ("owners: [@ada:example.org]\n", "line 1: this is not valid YAML"),
        ("matrix:\n\thomeserver: x\n", "line 2: this is not valid YAML"),
        ("model: “a:b”\n", "line 1: this value has curly quotes"),
        (
            "github:\n  token: ${NO_SUCH_VARIABLE}\n",
            "line 2: the environment variable NO_SUCH_VARIABLE is not set",
        ),
        ("repos: []\nmodel:\u00a0a:b\nowners: []\n", "line 2: this has a no-break space"),
        ("model:a\n", "a space after each colon"),
        ("model_limits: {time: 30}\n", "with its unit"),
        ("repos: &a [*a]\n", "levels"),
        ("repos: " + "[" * 5000, "levels"),
        (b"model: caf\xe9\n", "Save it as UTF-8"),
    ],
)
def test_a_mistake_names_its_line_and_remedy(tmp_path, text, message):
    with pytest.raises(Problem) as refusal:
        load(tmp_path, text)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("written", "seconds"), [("90s", 90), ("1h 30m", 5400), ("2 Hours", 7200), ("1.5d", 129600)]
)
def test_durations_read_as_people_write_them(written, seconds):
    assert TeamSettings(timeout=written).timeout == seconds
