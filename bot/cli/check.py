"""`patchroom check`: the verifier, on any branch."""

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import HomeOption, JsonOption, home_at

if TYPE_CHECKING:
    from agents.proof.results import Proof

EXIT_STATUS = {"proven": 0, "passed": 0, "suspect": 1, "failed": 1, "blocked": 2}
MOST_SHOWN = 10


def check(
    repo: Annotated[str, typer.Argument(help="A local repository, or a git URL.")],
    base: Annotated[str, typer.Option(metavar="REF", help="What the change goes on top of.")],
    head: Annotated[str, typer.Option(metavar="REF", help="The change. Only what is committed counts.")],
    gate: Annotated[str, typer.Option(metavar="CMD", help="What must pass. Default: detected.")] = "",
    setup: Annotated[
        str, typer.Option(metavar="CMD", help="Installs what it needs. Default: detected.")
    ] = "",
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Prove a branch: proven, passed, suspect, failed or blocked."""
    import asyncio
    import re

    from platformdirs import user_cache_path
    from rich.console import Console

    from agents.proof.branch import prove_branch
    from agents.proof.results import Proof
    from config.build import Build
    from config.redaction import Redactor
    from config.settings import load_settings

    settings = load_settings(home_at(home))
    with Console(stderr=True).status("starting") as status:
        proving = prove_branch(
            user_cache_path("patchroom") / "check",
            repo,
            base,
            head,
            Build(gate=gate, setup=setup),
            sandboxed=settings.sandbox != "none",
            progress=lambda doing: status.update(doing.replace("[", "(")),
        )
        proof = asyncio.run(proving)
    reason = re.sub(r"`!set (gate|setup) ", r"`--\1 ", proof.reason)
    proof = Proof(**Redactor(settings.secrets()).json(proof.but(reason=reason).model_dump()))
    typer.echo(proof.model_dump_json(indent=2) if as_json else _described(proof))
    raise typer.Exit(EXIT_STATUS[proof.verdict])


def _described(proof: "Proof") -> str:
    lines = [f"{proof.verdict}: {proof.reason}"]
    lists = {
        "Fixed": proof.fixed_tests,
        "Broken": proof.broken_tests,
        "Already red": proof.already_red,
        "Flaky": proof.flaky,
        "Removed": proof.removed_tests,
    }
    for title, tests in lists.items():
        if tests:
            more = [f"and {len(tests) - MOST_SHOWN} more"] if len(tests) > MOST_SHOWN else []
            lines += ["", f"{title}:", *(f"  {test}" for test in (*tests[:MOST_SHOWN], *more))]
    for finding in proof.findings:
        lines += [
            "",
            f"{finding.path}:{finding.line}: {'suspect' if finding.suspect else 'note'}: {finding.text}",
        ]
        for sign, side in (("-", finding.before), ("+", finding.after)):
            lines += [f"  {sign} {line}" for line in side.splitlines()[:MOST_SHOWN]]
    if proof.output and proof.verdict != "suspect":
        lines += ["", proof.output]
    # A branch's own text must not steer the terminal.
    return "".join(char for char in "\n".join(lines) if char.isprintable() or char in "\n\t")
