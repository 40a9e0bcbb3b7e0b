import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from config.blueprint import read_blueprint
from config.document import Lines, decoded, parse
from config.graph import END, Member, NodeType, Outcome
from config.graph_page import page_of, read_page, redrawn
from config.layout import lay_out
from config.problem import Problem
from config.rewriting import with_value
from config.soundness import outcomes_of
from config.template import find_template, from_template, read_template

STOCK = ["lead", "locator", "fixer", "verifier", "delivery", "approval", "merge", "archivist"]
MEMBERS = f"members: [{', '.join(STOCK)}]\n"

AWKWARD = st.sampled_from(
    [
        *"\"'`\\#:&*!|>{}[],-%@ \t\n\r\x85\u2028\x00é😀→“”",
        *("no", "null", "~", "1.10", ": ", " #", "{{GATE}}", "${HOME}", " and ", " or ", "make"),
        *("\n## lead", "\n```mermaid\n", "\n<!--", "-->"),
    ]
)
TEXT = st.lists(AWKWARD, max_size=6).map("".join)
WORDS = TEXT.map("x{}".format)
PATTERNS = st.lists(
    st.sampled_from(["docs/", "*.md", "a b/**", "x or y", '"q"', "a  → b"]), min_size=1, max_size=2
)
CONDITIONS = st.dictionaries(
    st.sampled_from(["kind", "verdict", "difficulty", "paths", "only_paths", "judge"]),
    st.none(),
    min_size=1,
    max_size=3,
).flatmap(
    lambda keys: st.fixed_dictionaries(
        {
            key: {
                "kind": st.sampled_from(["fix", ["repair", "check"]]),
                "verdict": st.sampled_from(["suspect", ["proven", "passed"]]),
                "difficulty": st.just(["small", "large"]),
                "judge": WORDS,
            }.get(key, PATTERNS)
            for key in keys
        }
    )
)


@st.composite
def blueprints(draw, branching=True):
    """The stock team with custom members put in, and routes between any two members."""
    members = [{"name": name, "review": name != "archivist" and draw(st.booleans())} for name in STOCK]
    for name in ["style", "sec-1", "or"][: draw(st.integers(0, 3))]:
        writes = draw(st.booleans())
        custom = {
            "name": name,
            "instructions": draw(WORDS),
            "read_only": not writes,
            "outside": draw(st.booleans()),
        }
        after = [member["name"] for member in members].index("fixer" if writes else "lead")
        members.insert(draw(st.integers(after + 1, len(members) - 2)), custom)
    names = st.sampled_from([member["name"] for member in members])
    route = st.fixed_dictionaries({"when": CONDITIONS, "to": names | st.just(END)})
    routes = draw(st.dictionaries(names, st.lists(route, min_size=1, max_size=2), max_size=2 * branching))
    return {"members": members, "routes": routes, "turns": draw(st.integers(1, 50))}


def compiled(written):
    try:
        return read_blueprint(json.dumps(written, indent="\t"), "t.json").graph
    except Problem as refusal:
        assert re.match(r"t\.json, line \d+: ", str(refusal))
        return None


def graph_of(text):
    return read_blueprint(text, "t.yaml").graph


@settings(max_examples=20)
@given(blueprints(branching=False))
def test_a_linear_team_works_in_the_written_order_whichever_format_it_is_in(written):
    graph = compiled(written)
    assert graph.usual_way("lead") == [*(member["name"] for member in written["members"]), END]
    assert graph == graph_of(yaml.safe_dump(written))


@settings(max_examples=80)
@given(blueprints(), st.randoms(use_true_random=True))
def test_no_way_through_an_accepted_graph_merges_a_change_that_was_not_verified_and_approved(written, chance):
    if not (graph := compiled(written)):
        return
    assert {name for name, node in graph.nodes.items() if node.review} == {
        member["name"] for member in written["members"] if member.get("review")
    }
    for _ in range(20):
        kind = chance.choice(["fix", "repair", "check", "rollback"])
        member, version, verified, approved = graph.start, 0, None, None
        for _ in range(60):
            node = graph.nodes[member]
            assert member != "merge" or version == verified == approved
            outcome = chance.choice([Outcome.DONE] * 4 + [*outcomes_of(member, node.type)])
            version += member in ("lead", "fixer") or outcome is not Outcome.DONE
            if outcome is Outcome.DONE:
                verified = version if member == "verifier" else verified
                approved = version if member == "approval" else approved
            member = next(
                route.to
                for route in node.routes
                if outcome in route.when.outcomes
                and kind in (route.when.kind or [kind])
                and (route.when.but(outcome=(), kind=()).always or chance.random() < 0.5)
            )
            if member == END:
                break


@settings(max_examples=80)
@given(blueprints())
def test_a_graph_comes_back_from_its_page_unchanged_and_each_route_is_drawn(written):
    if not (graph := compiled(written)):
        return
    page = page_of(graph, "api")
    assert read_page(page, "api.md") == graph
    assert (
        read_page(decoded(page.replace("\n", "\r\n").encode("utf-8-sig"), "api.md", 10**6), "api.md") == graph
    )
    assert redrawn(page, graph) == page
    layout = lay_out(graph)
    routes = {(name, route.to) for name, node in graph.nodes.items() for route in node.routes}
    assert {(arrow.source, arrow.target) for arrow in layout.arrows} == routes
    assert all(
        0 < x < layout.width and 0 < y < layout.height for arrow in layout.arrows for x, y in arrow.points
    )


def test_the_shipped_teams():
    default, docs, security = (
        read_template(find_template(n, None)).graph for n in ("default", "docs", "security")
    )
    assert default.usual_way("lead") == security.usual_way("lead") == [*STOCK, END]
    assert "locator" not in docs.usual_way("lead")
    assert security.nodes["security"].type is NodeType.READER
    assert "security" in {route.to for route in security.nodes["verifier"].routes}
    for graph in (default, docs, security):
        straight = next(route for route in graph.nodes["lead"].routes if "check" in route.when.kind)
        assert straight.to is Member.VERIFIER


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("members:\n - lead\n - fixr\n", "line 3: fixr is no stock member. Did you mean fixer?"),
        ("members:\n - fixer\n - lead\n", "line 2: the lead must come first"),
        ("members:\n - lead\n - fixer\n - Fixer\n", "line 4: fixer is listed twice"),
        ("members:\n - lead\n - {name: end, instructions: x}\n", "line 3: the name end is taken"),
        ("members:\n - lead\n - fixer\n - verifier: {outside: yes}\n", "line 4: an outside agent can be"),
        ("members:\n - lead\n - {name: a, instructions: x, readonly: no}\n", "Did you mean read_only?"),
        (
            "members:\n - lead\n - {name: a, instructions: x, read_only: no}\n",
            "line 3: a fix could reach a without a change",
        ),
        (
            "members:\n- lead\n- fixer\n- verifier\n- delivery\n- merge\n",
            "line 6: a fix could reach merge without an approval",
        ),
        (
            MEMBERS + "routes:\n  fixer:\n  - {when: {paths: docs/}, to: delivery}\n",
            "line 4: a fix could reach delivery without a verdict",
        ),
        (
            MEMBERS + "routes:\n  verifier:\n  - {when: {verdict: failed}, to: delivery}\n",
            "line 4: a fix could reach delivery without a verdict",
        ),
        (
            MEMBERS + "routes:\n  merge:\n  - {when: risky, to: fixer}\n",
            "line 4: only the archivist works after the merge",
        ),
        (MEMBERS + "routes:\n  fixer:\n  - to: locator\n", "line 4: the end can't be reached"),
        (
            MEMBERS + "routes:\n  lead:\n  - to: fixr\n",
            "line 4: this route names fixr, who is not among the members. Did you",
        ),
        (MEMBERS + "routes:\n  led:\n  - to: fixer\n", "line 3: there are routes after led"),
        (MEMBERS + "routes:\n  lead: [{to: fixer}]\n  Lead: [{to: end}]\n", "line 4: give lead one list"),
        (
            MEMBERS + "routes:\n  lead:\n  - to: fixer\n  - {when: x, to: end}\n",
            "line 4: a route with no condition is the default",
        ),
        (
            MEMBERS + "routes:\n  lead:\n  - {when: {paths: []}, to: fixer}\n",
            "line 4: this condition is empty",
        ),
        (
            MEMBERS + "routes:\n  lead:\n  - {when: {difficulty: easy}, to: fixer}\n",
            "line 4: routes.lead.0.when.difficulty.0: input should be 'small'",
        ),
        (MEMBERS + "routes:\n  lead:\n  - {when: verdict == suspect, to: fixer}\n", "write a fact as a key"),
        ("members: []\n", "line 1: members needs at least 1"),
        (f"members: [{'lead, ' * 41}]\n", "line 1: members can have at most 40"),
        (MEMBERS + "turns: 0\n", "line 2: turns"),
        (MEMBERS + "gate: a\ngate: b\n", "line 3: gate is already set on line 2"),
        (MEMBERS + "gate: ! grep TODO\n", "line 2: YAML drops a !"),
        (MEMBERS + "gate: [ -f x ]\n", "line 2: gate must be text"),
        (MEMBERS + "keep: yes\n", "line 2: unknown key keep"),
        (MEMBERS + "model_api_key: sk-123\n", "line 2: model_api_key: a blueprint is shown in chat"),
        (MEMBERS + "model_api_key: ${HOME}\n", "line 2: model_api_key"),
    ],
)
def test_a_mistake_names_its_line_and_remedy(text, message):
    with pytest.raises(Problem) as refusal:
        graph_of(text)
    assert message in str(refusal.value)


def test_words_that_look_like_numbers_or_answers_stay_words():
    text = (
        MEMBERS
        + "gate: no\npolicy: {base: 1.10, env: {DEBUG: off, HOME_TOO: '${HOME}'}, self_approval: no}\n"
    )
    assert read_blueprint(text, "t.yaml").blueprint.choices == {
        "gate": "no", "base": "1.10", "env": {"DEBUG": "off", "HOME_TOO": "${HOME}"}, "self_approval": False,
    }  # fmt: skip


def test_only_a_branching_team_may_leave_a_member_out():
    assert "locator" in graph_of(MEMBERS + "routes: {lead: [{default: fixer}]}").nodes
    page = page_of(graph_of(MEMBERS), "api").replace("Otherwise → locator", "Otherwise -> Fixer")
    line = page.partition("## locator")[0].count("\n") + 1
    with pytest.raises(Problem, match=f"line {line}: nothing leads to locator"):
        read_page(page, "api.md")
    assert (
        read_page(page.replace("shape: linear", "shape: branching"), "api.md").nodes["lead"].default
        == "fixer"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Otherwise → approval", "Otherwise → merge", "without an approval"),
        ("Always → verifier", "If it looks fine → verifier", "this condition can't be read"),
        ("1. Always → verifier", "then the verifier", "this is no part of a member"),
        ("- turns: 10", "- turn: 3", "Did you mean turns?"),
        ("- turns: 10", "- type: robot", "input should be 'stock', 'reader' or 'writer'"),
        ("## locator", "## Lead", "lead is already set"),
        ("```mermaid\nflowchart TD", "```mermaid\nflowchart TD\n  n0 --> n2", "the diagram was edited"),
    ],
)
def test_a_mistake_in_the_page_names_its_line(old, new, message):
    page = page_of(graph_of(MEMBERS), "api")
    with pytest.raises(Problem) as refusal:
        read_page(page.replace(old, new, 1), "api.md")
    assert message in str(refusal.value)
    assert str(refusal.value).startswith(f"api.md, line {page.partition(old)[0].count(chr(10)) + 1}: ")


TEMPLATE = """\
# The team {{TEAM_NAME}}, on {{REPO}}
repo: '{{REPO}}'  # where it works
gate: {{GATE}} && lint
members:
  - lead
  - name: scout
    instructions: |
      Look at {{ REPO }}.
      Then stop.
  # nobody else
policy: {setup: "{{GATE}}", env: {WHERE: {{REPO}}}}
"""


@settings(max_examples=60)
@given(repo=WORDS, gate=TEXT.filter(bool))
def test_a_template_takes_any_value_and_keeps_its_comments(tmp_path_factory, repo, gate):
    path = tmp_path_factory.getbasetemp() / "any.team.yaml"
    path.write_text(TEMPLATE)
    text = from_template(path, "no", repo, gate)
    data = parse(text, Lines("t"))
    assert (data["repo"], data["gate"]) == (repo, f"{gate} && lint")
    assert data["policy"] == {"setup": gate, "env": {"WHERE": repo}}
    assert data["members"] == ["lead", {"name": "scout", "instructions": f"Look at {repo}.\nThen stop.\n"}]
    assert all(
        comment in text for comment in ("# The team no, on x", "  # where it works\n", "  # nobody else\n")
    )


LAYOUTS = [
    "# one\ngate: old  # two\npolicy:\n  # three\n  egress:\n    - a  # four\n"
    "    # five\n    - b\n  env:\n    A: |\n      x\n\n# six",
    "members: [lead]  # one\npolicy:  # two\n# three\n",
    "policy: {env: {A: b}, egress: [a], }  # one\ngate:\nmembers: [lead]",
    '{\n\t"members": ["lead"],\n\t"policy": {\n\t\t"env": {}\n\t}\n}\n',
]
CHANGES = st.one_of(
    st.tuples(st.sampled_from([("gate",), ("policy", "base")]), st.none() | TEXT),
    st.tuples(st.just(("policy", "egress")), st.none() | st.lists(TEXT, max_size=2)),
    st.tuples(
        st.just(("policy", "env")),
        st.none() | st.dictionaries(st.sampled_from(["A", "null"]), TEXT, min_size=1),
    ),
)


@settings(max_examples=100)
@given(st.sampled_from(LAYOUTS), st.lists(CHANGES, max_size=4))
def test_changing_values_keeps_every_comment_and_json_stays_json(first, changes):
    text = first
    for place, value in changes:
        text = with_value(text, place, value, "t")
        data = json.loads(text) if first.startswith("{") else parse(text, Lines("t"))
        assert (data.get("policy", {}) if place[1:] else data).get(place[-1]) == value
    assert all(comment in text for comment in re.findall(r"# \w+", first))


def test_a_value_that_is_shared_by_an_anchor_is_not_changed_behind_the_writers_back():
    with pytest.raises(Problem, match="can't be changed alone"):
        with_value("gate: &make make\npolicy: {setup: *make}\n", ("gate",), "tox", "t")
