import json
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.forge.github.markdown import inert
from config.redaction import REDACTED, Redactor, end_of, find_secrets, start_of

BODY = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hI6"
KEY_BLOCK = "-----BEGIN RSA PRIVATE " + f"KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----"
SECRETS = [
    f"ghp_{BODY}",
    f"github_pat_{BODY}",
    f"glpat-{BODY}",
    f"sk-ant-api03-{BODY}",
    f"npm_{BODY}",
    f"syt_YWRh_{BODY}_0a1b2c",
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"postgres://ada:{BODY}@db.example.org/app",
    f"Authorization: Bearer {BODY}",
    f'API_KEY = "{BODY}"',
    f'{{"client_secret": "{BODY}"}}',
    f"AWS_SECRET_ACCESS_KEY={BODY}",
    KEY_BLOCK,
]
HARMLESS = [
    "3f2a91c0d4e5f60718293a4b5c6d7e8f90a1b2c3",
    "@ada:example.org in !AbCdEf123456GhIjKl:example.org said $Xy1_zAbCdEfGhIjKlMnOpQrStUvWxYz0123456789-ab",
    "token = tokenizer_for_version2(text)",
    "password: ${DATABASE_PASSWORD}",
    "https://example.org:8448/@ada:example.org",
    "task-runner-for-the-2nd-stage-of-deploys",
    'if line == "-----BEGIN PRIVATE KEY-----":',
]


@pytest.mark.parametrize("secret", SECRETS)
def test_a_credential_is_found_on_its_line_and_taken_out(secret):
    text = f"first line\nit said {secret} and stopped"
    assert [line for line, _ in find_secrets(text)] == [2]
    redacted = Redactor().text(text)
    assert BODY not in redacted
    assert redacted.startswith("first line\nit said ")
    assert redacted.endswith(" and stopped")


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_matrix_ids_and_code_are_left_alone(text):
    assert Redactor().text(text) == text


def test_a_known_value_is_taken_out_in_its_encodings_too():
    value = "correct horse/battery"
    text = f"{value} correct%20horse%2Fbattery {b64encode(value.encode()).decode()}"
    assert Redactor([value + "\n"]).text(text) == " ".join([REDACTED] * 3)


def test_a_known_value_is_taken_out_when_escaped_wrapped_or_cut():
    signs, key = 'p@ss~"word" <of> mine', "Zx81vb0Lq7Hq2Lm9Zr4Tb8Wc1Kd6"
    forms = (inert(signs), json.dumps(signs)[1:-1], signs.replace(" ", "\n"), key[:-1], key[1:], key[:14])
    assert [Redactor([signs, key]).text(f"a {form} z") for form in forms] == [f"a {REDACTED} z"] * 6
    assert Redactor(["patchroom-lead-password-of-2026"]).text("patchroom-lead-pa") == "patchroom-lead-pa"


@pytest.mark.parametrize("secret", SECRETS)
def test_no_cut_leaves_a_part_of_a_secret(secret):
    text, redact = f"it said {secret} and stopped", Redactor().text
    parts = [part for at in range(len(BODY) - 7) if (part := BODY[at : at + 8]) not in redact(text)]
    for most in range(len(text) + 1):
        kept = f"{redact(start_of(text, most))} {redact(end_of(text, most))}"
        assert not any(part in kept for part in parts)
    assert (start_of(text, 5), end_of(text, 5), end_of(text, len(text) + 1)) == ("it sa", "opped", text)


def test_overlapping_known_values_leave_no_part_behind():
    assert Redactor(["abcdefgh", "efghijkl"]).text("abcdefghijkl") == REDACTED


def test_a_short_or_empty_known_value_blots_out_nothing():
    assert Redactor(["", "1", "true"]).text("1 is true") == "1 is true"


def test_json_keeps_its_shape():
    value = {"log": ["hunter22", 3, None], "hunter22": {"ok": True}}
    assert Redactor(["hunter22"]).json(value) == {"log": [REDACTED, 3, None], REDACTED: {"ok": True}}


@given(
    st.lists(st.sampled_from([*SECRETS, *HARMLESS, "hunter22", REDACTED]), max_size=6),
    st.sampled_from(" \n,"),
)
def test_redacting_twice_changes_nothing_more(parts, between):
    redactor = Redactor(["hunter22", "redacted"])
    once = redactor.text(between.join(parts))
    assert redactor.text(once) == once
