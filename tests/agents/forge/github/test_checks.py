from agents.forge.github.checks import CheckState, branch_checks, commit_checks, failure_report
from agents.forge.github.logs import LONGEST_CUT, cut_log
from tests.support.github.project import actions_log


async def test_workflows_check_runs_and_statuses_make_one_list(project, api):
    tip = project.tips["main"]
    assert (await branch_checks(api, "main")).all == ()
    project.workflow(tip, "failure")
    project.workflow(tip, "success")
    project.workflow(tip, "failure", name="Greeter", event="issues")
    project.workflow(tip, None, name="Docs")
    project.workflow(tip, "cancelled", name="Slow")
    project.check_run(tip, "Scan", "failure", "Two findings")
    project.status(tip, "buildkite", "error")
    checks = await branch_checks(api, "main")
    assert checks.commit == tip
    assert {check.name: check.state for check in checks.all} == {
        "CI": "passed",
        "Docs": "pending",
        "Slow": "stopped",
        "Scan": "failed",
        "buildkite": "failed",
    }
    assert "Scan failed:\nTwo findings" in await failure_report(api, checks.that_are(CheckState.FAILED))


async def test_a_token_that_cant_read_check_runs_gets_the_failing_jobs_log_and_asks_only_once(
    github, project, api
):
    github.denied.add("checks=read")
    tip = project.tips["main"]
    project.workflow(tip, "failure", actions_log("pytest", "E  assert 1 == 2"))
    project.workflow(tip, "failure", name="Old")
    await commit_checks(api, tip)
    used = github.quota_used
    checks = await commit_checks(api, tip)
    assert github.quota_used == used
    assert await failure_report(api, checks.that_are(CheckState.FAILED)) == (
        "CI / test failed:\n$ pytest\nE  assert 1 == 2\nProcess completed with exit code 1.\n\n"
        "Old / test failed:\nGitHub no longer has its log."
    )


def test_a_long_log_keeps_the_first_failure_and_the_summary():
    noise = "".join(f"tests/test_{n}.py \x1b[32mPASSED\x1b[0m\n" for n in range(20_000))
    cut = cut_log(
        actions_log("pytest -v", f"{noise}ValueError: no unit\n{noise}{'x' * 10**6}\n1 failed in 9s")
    )
    assert cut.startswith("$ pytest -v\n…\n")
    assert "ValueError: no unit" in cut
    assert "1 failed in 9s" in cut
    assert "\x1b" not in cut
    assert len(cut) <= LONGEST_CUT
