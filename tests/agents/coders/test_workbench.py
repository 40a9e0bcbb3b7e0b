import pytest

from agents.coders.tools import Delete, Edit, Grep, Read, Run, Search, Write
from agents.coders.workbench import LONGEST_RESULT, open_workbench
from config.problem import Problem


@pytest.fixture
async def bench(team, channel):
    async with open_workbench(team.workspace, team.recipe, team.base, channel) as bench:
        yield bench


async def refusal(bench, tool):
    with pytest.raises(Problem) as caught:
        await bench.use(tool)
    return str(caught.value)


async def test_search_ranks_files_for_a_description(bench):
    assert (await bench.use(Search(query="pocket calculator"))).startswith("```\nREADME.md:")


async def test_grep_is_exact_unless_asked_and_sees_new_files(bench):
    await bench.use(Write(path="néw.py", text="add(a, '$(id)')\n"))
    assert await bench.use(Grep(pattern="'$(id)'")) == "```\nnéw.py\n1:add(a, '$(id)')\n```"
    assert "No match" in await bench.use(Grep(pattern=r"add\(\d"))
    assert "tests/test_calc.py\n5:" in await bench.use(Grep(pattern=r"ADD\(\d", regex=True, ignore_case=True))
    assert await bench.use(Grep(pattern="- b", path="*.py", context=1)) == (
        "```\ncalc.py\n1-def add(a, b):\n2:    return a - b\n```"
    )
    assert "tests/test_calc.py\n1:" in await bench.use(Grep(pattern="import", path="tests/**/*.py"))
    assert "Check the path" in await bench.use(Grep(pattern="import", path="test"))
    assert "missing closing parenthesis" in await bench.use(Grep(pattern="add(", regex=True))


async def test_every_result_is_bounded_and_says_so(bench):
    await bench.use(Write(path="wide.js", text="x" * 100_000))
    for tool, told in [
        (Read(path="long notes.txt", lines=10**9), "Lines 1 to 129 of 1000"),
        (Read(path="wide.js"), "line cut"),
        (Grep(pattern="xx"), "There is more"),
        (Run(command="seq 100000"), "99999\n100000"),
    ]:
        result = await bench.use(tool)
        assert told in result
        assert len(result) < LONGEST_RESULT + 200


async def test_crlf_is_hidden_from_the_model_and_kept_in_the_file(bench):
    assert (
        await bench.use(Read(path="win/dos.txt", start=2)) == "Lines 2 to 3 of 3:\n```\n2\ttwo\n3\tthree\n```"
    )
    await bench.use(Edit(path=f"{bench.tree.inside}/win/dos.txt", old="one\ntwo", new="1\n2"))
    assert bench.tree.read("win/dos.txt") == b"1\r\n2\r\nthree\r\n"
    await bench.use(Write(path="./win/dos.txt", text="new\n"))
    assert bench.tree.read("win/dos.txt") == b"new\r\n"


async def test_a_wrong_path_gets_what_was_likely_meant(bench):
    assert "tests/test_calc.py" in await refusal(bench, Read(path="test/test_calcs.py"))
    assert "folder. It holds:\n```\ndos.txt" in await refusal(bench, Read(path="win/"))
    assert "binary" in await refusal(bench, Read(path="logo.png"))
    assert await bench.use(Read(path="calc.py", start=9)) == "The file has 2 lines."


async def test_no_file_tool_leaves_the_tree(bench, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("private")
    await bench.use(Run(command=f"ln -s {outside} link"))
    for path in (str(outside), "../" * 20 + str(outside), ".git/config"):
        for tool in (Read(path=path), Write(path=path, text="x"), Delete(path=path)):
            assert "private" not in await refusal(bench, tool)
    await refusal(bench, Read(path="link"))
    await refusal(bench, Edit(path="link", old="private", new="x"))
    assert outside.read_text() == "private"


async def test_a_command_cannot_see_the_models_key(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "an-unusual-key")
    shown = await bench.use(Run(command="env"))
    assert "PATH=" in shown
    assert "an-unusual-key" not in shown


async def test_a_command_that_hangs_is_stopped_with_its_output(bench):
    result = await bench.use(Run(command="echo started; sleep 100", seconds=1))
    assert result == "Stopped at its limit (timeout):\n```\nstarted\n```"


async def test_code_that_does_not_compile_can_still_be_looked_at(team, channel):
    recipe = team.recipe.but(compile="echo broken; false")
    async with open_workbench(team.workspace, recipe, team.base, channel) as bench:
        assert "broken" in await bench.use(Run(command="ls"))
        assert "calc.py" in await bench.use(Run(command="ls", bare=True))
        assert "calc.py" in await bench.use(Grep(pattern="a - b"))
