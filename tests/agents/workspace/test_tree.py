import os

import pytest

from agents.workspace.outcome import SetupFailed
from config.problem import Problem
from tests.support.repos import commit, git, make_repo
from tests.support.workspaces import Team


async def changed(team, tree):
    changes = await team.repository.changes(await team.head(), await tree.commit("Work"))
    return {change.path: change.status for change in changes}


async def test_a_commit_holds_the_edits_and_none_of_the_litter(tmp_path, sandboxed):
    team = Team(tmp_path, {"a": "1", "b": "1", "c": "1", ".gitignore": "*.log\n"}, sandboxed=sandboxed)
    async with team.tree() as tree:
        assert await tree.commit("Nothing") is None
        tree.write("a", b"2")
        tree.write(f"{tree.inside}/new/d.py", b"")
        tree.delete("b")
        await tree.run(
            "chmod +x c; touch x.log; python -c 'import new.d'; mkdir .pytest_cache; touch .pytest_cache/x"
        )
        assert await changed(team, tree) == {
            "a": "modified",
            "b": "deleted",
            "c": "modified",
            "new/d.py": "added",
        }
        tree.delete("new/d.py")
        assert "new/d.py" not in await changed(team, tree)
    assert not tree.path.exists()


async def test_build_output_stays_out_of_a_commit_unless_its_folder_is_the_projects(tmp_path):
    team = Team(tmp_path, {"build/rules.py": ""})
    async with team.tree() as tree:
        await tree.run("mkdir dist coverage; touch dist/a.js coverage/a.html build/new.py; cp /bin/true app")
        tree.write("./coverage/meant.py", b"")
        assert await changed(team, tree) == {"build/new.py": "added", "coverage/meant.py": "added"}


async def test_line_ending_attributes_make_no_change_of_their_own(tmp_path):
    team = Team(tmp_path, {".gitattributes": "*.bat text eol=crlf\n", "run.bat": "a\nb\n"})
    async with team.tree() as tree:
        tree.write("run.bat", tree.read("run.bat"))
        assert tree.read("run.bat") == b"a\r\nb\r\n"
        assert await tree.commit("Nothing") is None


async def test_git_works_in_the_tree_and_cannot_change_the_clone(team):
    git(team.source, "tag", "-a", "v1.2", "-m", "Release")
    async with team.tree() as tree:
        outcome = await tree.run(
            "git describe && echo x >>a.txt && git status -s && git commit -qam x && git gc -q"
        )
        assert (outcome.ok, outcome.output) == (True, "v1.2\n M a.txt\n")
        assert "Read-only" in (await tree.run("touch $(cat .git/objects/info/alternates)/x")).output
        assert await changed(team, tree) == {"a.txt": "modified"}


async def test_an_edit_of_the_same_size_in_the_same_second_is_the_code_that_runs(team):
    async with team.tree() as tree:
        for value in "123":
            tree.write("m.py", f"x = {value}".encode())
            os.utime(tree.path / "m.py", (1, 1))
            assert (await tree.run("python -c 'import m; print(m.x)'")).output == value + "\n"


async def test_file_tools_refuse_links_out_pipes_and_git(team, tmp_path):
    (secret := tmp_path / "secret").write_text("planted")
    async with team.tree() as tree:
        await tree.run(f"ln -s {secret} out; ln -s {tmp_path} up; ln -s .git g; ln -s a.txt in; mkfifo pipe")
        await tree.run(
            f"ln -s {secret} {tree.scratch_inside}/report; ln -s {tmp_path} {tree.scratch_inside}/up"
        )
        for path in (
            "out",
            "up/secret",
            "../index",
            str(secret),
            ".git/config",
            "g/config",
            "pipe",
            ".",
            "a\0",
        ):
            with pytest.raises(Problem):
                tree.read(path)
            with pytest.raises(Problem):
                tree.write(path, b"x")
        for refused in (
            lambda: tree.delete("up/secret"),
            lambda: tree.read_scratch("report"),
            lambda: tree.read("a.txt", 3),
        ):
            with pytest.raises(Problem):
                refused()
        assert tree.scratch_files("") == tree.scratch_files("up") == []
        assert tree.read("in") == tree.read("a.txt")
        tree.delete("out")
    assert secret.read_text() == "planted"


async def test_scratch_and_variables_reach_the_command(team):
    async with team.tree(env={"DATABASE_URL": "it's $HOME", "PYTHONPATH": "lib"}) as tree:
        command = (
            f'mkdir {tree.scratch_inside}/r; echo "$DATABASE_URL $PYTHONPATH" >{tree.scratch_inside}/r/1'
        )
        await tree.run(command, env={"PYTHONPATH": "plugins"})
        assert [tree.read_scratch(path) for path in tree.scratch_files("r")] == [b"it's $HOME plugins:lib\n"]


async def test_nested_submodules_are_checked_out_and_stay_out_of_a_commit(team, tmp_path):
    make_repo(tmp_path / "inner", {"deep": "deep\n"})
    outer = make_repo(tmp_path / "outer", {"f": "1\n"})
    for parent, url in ((outer, "../inner"), (team.source, "../outer")):
        git(parent, "-c", "protocol.file.allow=always", "submodule", "add", url, "lib")
        commit(parent, {})
    commit(outer, {"f": "later\n"})
    git(team.source, "submodule", "deinit", "--all")
    async with team.tree(setup="touch made") as tree:
        assert (await tree.run("cat lib/f lib/lib/deep")).output == "1\ndeep\n"
        assert await tree.commit("Nothing") is None


async def test_a_branch_cannot_pull_another_local_repository_in_as_a_submodule(team, tmp_path):
    private = make_repo(tmp_path / "private", {"secret": "planted"})
    git(team.source, "checkout", "-b", "patch")
    git(team.source, "-c", "protocol.file.allow=always", "submodule", "add", str(private), "lib")
    patch = commit(team.source, {})
    git(team.source, "checkout", "main")
    async with team.workspace.tree(patch, await team.recipe()) as tree:
        output = (await tree.run("cat lib/secret")).output
    assert "planted" not in output
    assert "The submodule lib is empty" in output


async def test_each_run_gets_a_fresh_service_on_its_own_loopback(team):
    ask = "python -c \"import socket; socket.create_connection(('localhost', 8000))\""
    serve = 'cd "$SERVICE_DIR" && test -z "$(ls)" && touch used && python -m http.server -b 127.0.0.1 8000'
    async with team.tree(services={"web": {"command": serve, "ready": ask}}) as tree:
        assert (await tree.run(ask)).ok
        assert (await tree.run(ask)).ok
        assert not (await tree.run(ask, services=False)).ok


async def test_a_service_that_dies_is_reported_with_its_output(team):
    with pytest.raises(SetupFailed, match="service db did not become ready") as failed:
        await team.run("true", services={"db": {"command": "echo no such role; exit 3", "ready": "false"}})
    assert "no such role" in failed.value.outcome.output


async def test_a_submodule_brings_only_the_commits_that_the_repository_names(team, tmp_path):
    library = make_repo(tmp_path / "library", {"f": "1\n"})
    git(team.source, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
    commit(team.source, {})
    git(team.source, "submodule", "deinit", "--all")
    newer = commit(library, {"f": "2\n"})
    commit(library, {"secret": "planted"})
    git(team.source, "checkout", "-b", "bump")
    git(team.source, "update-index", "--cacheinfo", f"160000,{newer},lib")
    git(team.source, "commit", "-m", "Bump")
    git(team.source, "checkout", "main")
    recipe = await team.recipe()
    async with team.workspace.tree(git(team.source, "rev-parse", "bump"), recipe) as tree:
        assert (await tree.run("cat lib/f")).output == "2\n"
        everything = await tree.run("git cat-file --batch-all-objects --batch")
    assert newer in everything.output
    assert "planted" not in everything.output


async def test_javascript_that_setup_compiled_beside_its_source_is_not_kept(team):
    commit(team.source, {"a.ts": "1", ".gitignore": "*.js\n"})
    async with team.tree(setup="cp a.ts a.js; echo 1 > version.js") as tree:
        assert (await tree.run("ls *.js")).output == "version.js\n"
