"""The `patchroom` command. Exit status: 0 good, 1 a negative finding, 2 could not run."""

import json
import sys

import typer

from bot.cli.backup import backup, restore
from bot.cli.blueprint import blueprint
from bot.cli.check import check
from bot.cli.demo import demo
from bot.cli.doctor import doctor
from bot.cli.init import init
from bot.cli.locate import locate
from bot.cli.record import proof, verify
from bot.cli.up import up
from bot.cli.worker import worker
from config.collecting import collect_seldom
from config.problem import Problem

app = typer.Typer(
    help="A team of Matrix bots that turns a request into a proven, approved, merged fix.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, up, init, doctor, locate, check, proof, verify, backup, restore, worker):
    app.command()(command)
app.add_typer(blueprint, name="blueprint")


def main() -> None:
    collect_seldom()
    try:
        app(prog_name="patchroom")
    except (Problem, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and named else str(error)
        )
        if "--json" in sys.argv:
            print(json.dumps({"error": message}))
        print(f"patchroom: {message}", file=sys.stderr)
        sys.exit(2)
