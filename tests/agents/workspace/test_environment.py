import asyncio
import json

import pytest

from agents.workspace import workspace
from agents.workspace.outcome import SetupFailed
from config.problem import Problem
from tests.support.workspaces import Team

STAMP = "cat deps.txt >/dev/null; date +%N >stamp"


async def test_set_up_runs_again_only_when_its_inputs_change(tmp_path, sandboxed):
    team = Team(tmp_path, {"deps.txt": "1"}, sandboxed=sandboxed)
    base, recipe = await team.head(), await team.recipe(setup=STAMP)
    first, second = await asyncio.gather(*(team.run("cat stamp", setup=STAMP) for _ in range(2)))
    assert first.ok and first.output == second.output

    assert await team.workspace.setup_changes(recipe, base, await team.commit({"code": "1"})) == []
    assert (await team.run("cat stamp", setup=STAMP)).output == first.output

    head = await team.commit({"deps.txt": "2"})
    assert await team.workspace.setup_changes(recipe, base, head) == ["deps.txt"]
    async with team.workspace.tree(head, recipe, environment_of=base) as tree:
        assert tree.read("stamp").decode() == first.output
    assert (await team.run("cat stamp", setup=STAMP)).output != first.output


async def test_a_gate_cannot_change_what_the_next_one_gets(team):
    setup = (
        "mkdir -p node_modules/x $VIRTUAL_ENV; echo 1 | tee node_modules/x/i.js version.log $VIRTUAL_ENV/f"
    )
    files = "node_modules/x/i.js version.log $VIRTUAL_ENV/f"
    async with team.tree(setup=setup) as tree:
        assert (await tree.run(f"echo 2 | tee {files}")).output.count("Read-only file system") == 2
        assert (await tree.run("touch node_modules/.cache/x")).ok
        assert await tree.commit("Nothing") is None
    assert (await team.run(f"cat {files}; ls node_modules/.cache", setup=setup)).output == "1\n1\n1\n"


async def test_a_failed_set_up_shows_its_output_and_is_tried_again(team):
    outputs = set()
    for _ in range(2):
        with pytest.raises(SetupFailed, match=r"exit status 3.*!set setup") as failed:
            await team.run("true", setup="date +%N; exit 3")
        outputs.add(failed.value.outcome.output)
    assert len(outputs) == 2


async def test_old_environments_are_evicted_but_not_one_in_use(team, monkeypatch):
    monkeypatch.setattr(workspace, "ENVIRONMENTS_KEPT", 2)
    async with team.tree(setup="mkdir $VIRTUAL_ENV; echo kept >$VIRTUAL_ENV/f") as tree:
        for number in range(4):
            await team.run("true", setup=f"echo {number}")
        assert (await tree.run("cat $VIRTUAL_ENV/f")).output == "kept\n"
    assert len(list((team.workspace.root / "environments").glob("*/"))) == 3


async def test_credentials_reach_set_up_alone_and_are_not_cached_or_shown(tmp_path):
    token = "planted-token-1234"
    team = Team(tmp_path, {"a": ""}, credentials={"NPM_TOKEN": token, "OTHER": "planted-other"})
    setup = 'echo "${#NPM_TOKEN}$OTHER" >length; '
    setup += "mkdir $VIRTUAL_ENV; echo $NPM_TOKEN | tee .npmrc ~/x $VIRTUAL_ENV/x"
    outcome = await team.run(
        "cat length .npmrc ~/x $VIRTUAL_ENV/x; env", setup=setup, credentials=["NPM_TOKEN"]
    )
    assert outcome.output.startswith("18\n") and "planted" not in outcome.output
    assert not any(
        b"planted" in file.read_bytes() for file in team.workspace.root.rglob("*") if file.is_file()
    )
    with pytest.raises(SetupFailed) as failed:
        await team.run("true", setup="echo $NPM_TOKEN; false", credentials=["NPM_TOKEN"])
    assert failed.value.outcome.output == "[redacted]\n"
    with pytest.raises(Problem, match=r"needs MISSING.*registry_credentials"):
        await team.run("true", setup="true", credentials=["MISSING"])


C_PROJECT = {"main.c": "int main() { return 1; }", "Makefile": "app: main.c\n\tcc -o app main.c\n"}


async def test_what_set_up_compiled_is_rebuilt_for_each_commit(tmp_path):
    team = Team(tmp_path, C_PROJECT)
    assert (await team.run("./app", setup="true && make", gate="./app")).exit_code == 1
    await team.commit({"main.c": "int main() { return 2; }"})
    assert (await team.run("./app", setup="true && make", gate="./app")).exit_code == 2


async def test_compiled_output_that_nothing_rebuilds_is_never_reused(tmp_path):
    outcome = await Team(tmp_path, C_PROJECT | {"bootstrap": "make"}).run("./app", setup="sh bootstrap")
    assert outcome.exit_code == 127
    assert "!set compile" in outcome.output


async def test_a_linked_npm_package_is_built_from_the_tree_under_test(tmp_path, sandboxed):
    scripts = dict.fromkeys(["build", "prepare"], "mkdir -p dist && cp source.js dist/index.js")
    files = {
        "package.json": '{"workspaces": ["lib"], "scripts": {"test": "node -p \'require(`lib`)\'"}}',
        "lib/package.json": json.dumps({"name": "lib", "main": "dist/index.js", "scripts": scripts}),
        "lib/source.js": "module.exports = 'old'",
    }
    team = Team(tmp_path, files, sandboxed=sandboxed)
    base, recipe = await team.head(), await team.recipe()
    head = await team.commit({"lib/source.js": "module.exports = 'new'"})
    async with team.workspace.tree(head, recipe, environment_of=base) as tree:
        assert (await tree.run(recipe.gate)).output.endswith("new\n")


async def test_a_package_that_set_up_installed_as_a_copy_is_still_the_tree_under_test(tmp_path, sandboxed):
    files = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\nscripts = {shop = "shop:main"}\n'}
    team = Team(tmp_path, files | {"src/shop/__init__.py": "def main(): print('old')"}, sandboxed=sandboxed)
    assert (await team.run("shop", setup="uv pip install .")).output == "old\n"
    await team.commit({"src/shop/__init__.py": "def main(): print('new')"})
    assert (await team.run("shop", setup="uv pip install .")).output == "new\n"


async def test_undeclared_pytest_is_installed_and_cached_bytecode_never_hides_an_edit(tmp_path):
    team = Team(
        tmp_path, {"m.py": "x = 1", "tests/test_m.py": "from m import x\ndef test_x(): assert x == 2"}
    )
    gate = (await team.recipe()).gate
    async with team.tree() as tree:
        assert list(tree.path.glob("__pycache__/m.*"))
        assert "1 failed" in (await tree.run(gate)).output
    await team.commit({"m.py": "x = 2"})
    assert "1 passed" in (await team.run(gate)).output


async def test_generated_files_join_a_folder_that_a_later_commit_tracks(team):
    setup = "mkdir -p generated; echo old | tee generated/version generated/notes"
    await team.run("true", setup=setup)
    await team.commit({"generated/notes": "tracked\n"})
    assert (await team.run("cat generated/{version,notes}", setup=setup)).output == "old\ntracked\n"


async def test_bytecode_of_a_source_that_set_up_rewrote_is_not_kept(tmp_path):
    show = "python -c 'import m; print(m.x)'"
    outcome = await Team(tmp_path, {"m.py": "x = 1\n"}).run(show, setup=f"echo 'x = 2' >m.py; {show}")
    assert outcome.output == "1\n"


async def test_a_failing_build_fails_the_command(team):
    outcome = await team.run("echo tested", compile="echo broken; exit 2")
    assert (outcome.exit_code, outcome.output) == (2, "broken\n")
