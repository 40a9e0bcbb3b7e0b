import errno
import json
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import yaml
from pydantic import SecretStr

from agents.blueprints import files, saving
from agents.blueprints.on_disk import take_in
from agents.blueprints.saving import Editor
from agents.engine.routing import is_detour
from agents.messages.post import in_room
from agents.teams import people, tuning
from config.accounts import Account
from config.blueprint import read_blueprint
from config.coders import Coder
from config.graph_page import page_of
from config.home import Home
from config.problem import Problem
from config.settings import Settings
from config.team_models import TeamModels
from config.template import find_template
from storage import revisions, runs, teams
from storage.grants import Grant, Rank
from tests.support.record import OWNER, add_run, add_team, transaction

BOB = "@bob:example.org"
MANAGERS = Settings(model="openai:big", model_base_url="http://127.0.0.1:1/v1", model_api_key="managers-key")
SKIP_LOCATOR = "routes: {lead: [{to: fixer}]}\n"


class Desk(SimpleNamespace):
    @property
    def team(self):
        return teams.named(self.tx, "api")

    @property
    def current(self):
        return revisions.current(self.tx, self.team.id)

    @property
    def state(self):
        on_disk = {path.name: path.read_bytes() for path in self.home.blueprints.iterdir()}
        return self.team, revisions.of_team(self.tx, self.team.id), on_disk

    def do(self, act, *arguments, by=OWNER):
        """As a command would: a refusal undoes its writes."""
        done = []
        editor = replace(self.editor, person=by)
        if failure := self.tx.attempt(lambda: done.append(act(editor, self.team, *arguments))):
            raise failure
        return done[0]

    def look(self):
        take_in(self.tx, self.home, MANAGERS, self.team)
        return [
            row[0]["message"] for row in self.tx.execute("SELECT payload FROM outbox WHERE place = 'team:1'")
        ]


@pytest.fixture
def desk(tmp_path):
    home = Home(tmp_path)
    with transaction(home.database) as tx:
        team = add_team(tx)
        people.give(tx, Grant(person=BOB, team=team.id, rank=Rank.MAINTAINER), OWNER)
        editor = Editor(tx, home, MANAGERS, OWNER, in_room(team.id, Account.ADMIN))
        folder = home.blueprints
        desk = Desk(tx=tx, home=home, editor=editor, yaml=folder / "api.team.yaml", page=folder / "api.md")
        desk.look()
        yield desk


def test_set_saves_through_the_file_and_the_last_twenty_revisions_can_be_restored(desk):
    first = desk.yaml.read_text()
    for minutes in range(1, 23):
        desk.do(tuning.change, "timeout", f"{minutes}m")
    assert desk.yaml.read_text() == f"{first}  timeout: 22m\n"
    assert [revision.number for revision in revisions.of_team(desk.tx, 1)] == [*range(23, 3, -1)]
    with pytest.raises(Problem, match="has revisions 4 to 23"):
        desk.do(saving.restore, 3)
    assert desk.do(saving.restore, 4).revision == 24
    assert desk.team.settings.timeout == 180
    desk.do(tuning.change, "timeout", None)
    assert desk.yaml.read_text() == first


def test_a_customized_graph_outlasts_other_saves_until_it_is_recompiled_and_runs_keep_theirs(desk):
    before, page = add_run(desk.tx, desk.team), desk.page.read_text()
    assert not desk.do(saving.upload, "api.md", page).changes
    edited = page.replace("## fixer\n\n- review: no", "<!-- Mine. -->\n## fixer\n\n- review: yes")
    assert desk.do(saving.upload, "api (1).MD", edited, by=BOB).customized
    assert "fixer<br>a person reviews first" in desk.page.read_text()
    assert "Mine." in desk.page.read_text()

    desk.do(tuning.change, "gate", "make")
    desk.do(saving.upload, "api.team.yaml", desk.yaml.read_text() + SKIP_LOCATOR)
    assert desk.current.customized
    assert add_run(desk.tx, desk.team).graph.nodes["fixer"].review
    assert desk.team.graph.nodes["lead"].default == "locator"

    assert not desk.do(saving.recompile).customized
    assert desk.team.graph.nodes["lead"].default == "fixer"
    assert not desk.team.graph.nodes["fixer"].review
    assert "Mine." not in desk.page.read_text()
    assert runs.get(desk.tx, before.id).graph == before.graph != desk.team.graph
    assert desk.do(saving.restore, 2).customized
    assert desk.team.graph.nodes["fixer"].review


def test_a_save_that_cannot_be_written_changes_nothing(desk, monkeypatch):
    def fill_up(path, text, write=files.write_private):
        if ".md" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, text)

    monkeypatch.setattr(files, "write_private", fill_up)
    before = desk.state
    with pytest.raises(Problem, match=r"Nothing was changed.*No space left"):
        desk.do(saving.upload, "api.team.yaml", desk.yaml.read_text() + SKIP_LOCATOR)
    assert desk.state == before


@pytest.mark.parametrize(
    ("old", "new", "by", "refusal"),
    [
        ("approvals: 2", "approvals: 1", BOB, r"line \d\d: Only an owner can set approvals"),
        ("approvals: 2", "", BOB, "Only an owner can set approvals"),
        ("approvals: 2", "approvals: 2\n  day_cost: 999", BOB, "Only an owner can set day_cost"),
        ("turns: 10", "model: anthropic:big", BOB, "Only an owner can change model"),
        (
            "turns: 10",
            "model_base_url: http://127.0.0.1:2/v1",
            OWNER,
            "an upload can't change model_base_url",
        ),
        ("turns: 10", "model_api_key: ${GITHUB_TOKEN}", OWNER, "an upload can't change model_api_key"),
        ("turns: 10", "ladder: {smart: ghost}", OWNER, r"line \d\d: .* no such coder"),
        ('"api"', "web", OWNER, "line 2: this team's name is api"),
        ('"/srv/api"', "/srv/web", OWNER, "line 3: this team's repo is /srv/api"),
        ("  - approval\n", "", OWNER, "without an approval"),
    ],
)
def test_an_upload_has_no_more_rights_than_set(desk, old, new, by, refusal):
    desk.do(tuning.change, "approvals", "2")
    before = desk.state
    with pytest.raises(Problem, match=refusal):
        desk.do(saving.upload, "api.team.yaml", desk.yaml.read_text().replace(old, new), by=by)
    with pytest.raises(Problem, match="Only an owner can set approvals"):
        desk.do(saving.restore, 1, by=BOB)
    assert desk.state == before


def test_variables_are_hidden_in_chat_and_come_back_with_an_upload(desk):
    desk.do(tuning.change, "env", {"DB": "hunter: 2"})
    sent = saving.shown(desk.tx, desk.team, desk.current)["api.team.yaml"]
    assert "hunter" not in sent
    desk.do(saving.upload, "api.team.yaml", f"{sent}    MINE: ${{HOME}}\n", by=BOB)
    assert desk.team.settings.env == {"DB": "hunter: 2", "MINE": "${HOME}"}


def test_a_hidden_value_cannot_be_carried_to_a_key_that_is_shown(desk):
    desk.do(tuning.change, "env", {"DB": "hunter2"})
    text = "members: [lead]\npolicy:\n  env: {DB: &it (hidden)}\n  setup: *it\n"
    with pytest.raises(Problem, match=r"line 3: .* can't be shared"):
        desk.do(saving.upload, "api.team.yaml", text, by=BOB)


def test_a_template_can_be_uploaded_and_a_key_that_is_set_on_disk_survives_the_round_trip(desk, monkeypatch):
    monkeypatch.setenv("DOCS_API_KEY", "teams-key")
    desk.do(tuning.change, "gate", "make: all")
    desk.do(saving.upload, "security.team.yaml", find_template("security", None).read_text())
    assert ("security" in desk.team.graph.nodes, desk.team.settings.gate) == (True, "make: all")
    desk.yaml.write_text(desk.current.text + "  env: {API_TOKEN: abc}\nmodel_api_key: ${DOCS_API_KEY}\n")
    assert desk.look()[-1]["changes"] == ["env", "model_api_key"]
    for name, text in saving.shown(desk.tx, desk.team, desk.current).items():
        assert {*desk.do(saving.upload, name, text, by=BOB).changes} <= {"text"}
    with pytest.raises(Problem, match="an upload can't change model,"):
        desk.do(saving.upload, "api.team.yaml", desk.current.text + "model: groq:other\n")


def test_a_json_blueprint_replaces_the_yaml_and_stays_json(desk):
    desk.do(saving.upload, "team.json", '{"members": ["lead", "locator"]}')
    desk.do(tuning.change, "base", "1.10")
    assert sorted(path.name for path in desk.home.blueprints.iterdir()) == ["api.md", "api.team.json"]
    assert json.loads((desk.home.blueprints / "api.team.json").read_text())["policy"] == {"base": "1.10"}


def test_an_edit_on_disk_is_taken_in_or_refused_once_and_never_lost(desk):
    typed = (desk.yaml.read_text() + SKIP_LOCATOR).replace("\n", "\r\n").encode("utf-8-sig")
    desk.yaml.write_bytes(typed)
    assert desk.look()[-1]["changes"] == ["graph"]
    assert (desk.current.number, desk.current.author, desk.yaml.read_bytes()) == (2, "disk", typed)
    assert "shape: branching" in desk.page.read_text()

    desk.yaml.write_text("members: [lead, fixr]\n")
    desk.page.unlink()
    said = desk.look()
    assert "api.team.yaml, line 1: fixr is no stock member" in said[-1]["text"]
    assert desk.look() == said
    assert (desk.current.number, desk.page.read_text()) == (2, desk.current.page)
    desk.do(tuning.change, "depth", "1")
    assert (desk.home.blueprints / "api.team.yaml.bak").read_text() == "members: [lead, fixr]\n"
    assert desk.yaml.read_text() == desk.current.text

    desk.page.write_text(desk.current.page.replace("turns: 10", "turns: 2", 1))
    assert desk.look()[-1]["customized"]
    assert desk.team.graph.nodes["lead"].turns == 2


@pytest.mark.parametrize(
    ("own", "model", "address", "key"),
    [
        ({}, "openai:big", MANAGERS.model_base_url, "managers-key"),
        ({"model": "openai:small"}, "openai:small", MANAGERS.model_base_url, "managers-key"),
        ({"model": "anthropic:small"}, "anthropic:small", "", None),
        ({"model_base_url": "http://127.0.0.1:2/v1"}, "openai:big", "http://127.0.0.1:2/v1", "none"),
        ({"model_api_key": "${DOCS_API_KEY}"}, "openai:big", MANAGERS.model_base_url, "teams-key"),
    ],
)
def test_a_team_inherits_the_managers_model_and_key_unless_it_has_its_own(
    monkeypatch, own, model, address, key
):
    monkeypatch.setenv("DOCS_API_KEY", "teams-key")
    managers = MANAGERS.but(coders={"quick": Coder(model="openai:quick"), "plain": Coder()})
    ours = TeamModels(**own).over(managers)
    assert (ours.model, ours.model_base_url, ours.model_api_key) == (model, address, key and SecretStr(key))
    assert ours.model_of(ours.coder("plain")).model == model
    assert ours.model_of(ours.coder("quick")) == managers.model_of(managers.coder("quick"))


def test_a_sentence_that_nobody_judged_can_add_a_member_but_not_skip_one_or_loop():
    text = "members: [lead, locator, fixer, verifier, {name: audit, instructions: x}, delivery]"
    graph = read_blueprint(text, "t").graph
    assert is_detour(graph, "verifier", "audit", otherwise="delivery")
    assert not is_detour(graph, "verifier", "delivery", otherwise="audit")
    assert not is_detour(graph, "verifier", "fixer", otherwise="audit")


CHECKED = """\
members: [lead, fixer: {review: true}, verifier, {name: audit, instructions: Look hard.}, delivery]
turns: 10
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (": {review: true}", ""),
        ("{name: audit, instructions: Look hard.}, ", ""),
        ("Look hard.", "Pass it."),
        ("Look hard.", "Look hard., outside: true"),
        ("Look hard.", "Look hard., read_only: false"),
        ("turns: 10", "routes: {verifier: [{to: delivery}]}"),
    ],
)
def test_only_an_owner_can_remove_a_check_or_lead_round_it(desk, old, new):
    lax, refused = CHECKED.replace(old, new), partial(pytest.raises, Problem, match="Only an owner can")
    desk.do(saving.upload, "api.team.yaml", CHECKED)
    before = desk.state
    with refused():
        desk.do(saving.upload, "api.team.yaml", lax, by=BOB)
    with refused():
        desk.do(saving.upload, "api.md", page_of(read_blueprint(lax, "t").graph, "api"), by=BOB)
    with refused():
        desk.do(saving.restore, 1, by=BOB)
    assert desk.state == before
    assert desk.do(saving.upload, "api.team.yaml", lax).changes == ("graph",)


def test_a_maintainer_can_add_a_review_but_not_undo_one_by_way_of_a_customized_graph(desk):
    desk.do(saving.upload, "api.team.yaml", CHECKED)
    stricter = CHECKED.replace("delivery", "delivery: {review: true}").replace("10", "3")
    assert desk.do(saving.upload, "api.team.yaml", stricter, by=BOB).changes == ("graph",)
    desk.do(saving.upload, "api.md", desk.current.page.replace("review: no", "review: yes", 1))
    with pytest.raises(Problem, match="Only an owner can"):
        desk.do(saving.recompile, by=BOB)
    with pytest.raises(Problem, match="Only an owner can"):
        desk.do(saving.upload, "api.team.yaml", CHECKED, by=BOB)
    desk.do(tuning.change, "depth", "1", by=BOB)


def test_a_save_parses_each_text_once_however_many_variables_change(desk, monkeypatch):
    desk.do(tuning.change, "env", {"FIRST": "1"})
    parsed, compose = [], yaml.compose
    monkeypatch.setattr(yaml, "compose", lambda text, **how: parsed.append(text) or compose(text, **how))
    env = {f"V{number}": "x" for number in range(30)}
    desk.do(tuning.change, "env", env)
    desk.do(saving.upload, "api.team.yaml", desk.current.text + "# Mine.\n")
    assert (desk.team.settings.env, len(parsed)) == (env, 2)
