"""`patchroom init`."""

import asyncio
import os
import re
import shlex
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from bot.cli import doctor
from bot.cli.options import HomeOption, home_at
from config.home import Home
from config.problem import Problem

if TYPE_CHECKING:
    from bot.cli.draft import Draft
    from bot.matrix.checks import Check


def init(home: HomeOption = None) -> None:
    """Set up with your own homeserver, model and GitHub. Each answer is tried before it is kept."""
    from bot.cli.draft import Draft
    from config.lock import locked

    place = home_at(home)
    with locked(place):
        draft = Draft(place)
        doctor.show(asyncio.run(doctor.machine(draft.earlier)))
        for step in _matrix, _model, _github:
            while not _passes(step, place, draft):
                typer.echo("Try again, or stop with Ctrl-C. What has passed is saved.")
            draft.save()
    typer.echo(f"\nThe settings are in {place.settings}, which only you can read.")
    if draft.backup.exists():
        typer.echo(f"The earlier ones, with their comments, are in {draft.backup}.")
    arguments = ["up", *(["--home", str(place.root)] if home else [])]
    typer.echo(
        f"`{shlex.join(['patchroom', *arguments])}` runs the bots. The manager then invites you to a chat."
    )
    if typer.confirm("Run it now?", default=True):
        # A new process, without the model's libraries that the checks have loaded.
        sys.stdout.flush()
        os.execv(sys.executable, [*sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1], *arguments])


def _passes(step: Callable[[Home, "Draft"], list["Check"]], home: Home, draft: "Draft") -> bool:
    typer.echo()
    try:
        checks = step(home, draft)
    except Problem as problem:
        typer.echo(problem)
        return False
    doctor.show(checks)
    # An unsigned device works with most clients, and the person has been offered the remedy.
    return all(check.ok for check in checks if check.name != "encryption")


def _ask(question: str, default: str | None = None, *, secret: bool = False) -> str:
    hidden = secret and sys.stdin.isatty()
    answer: str = typer.prompt(question, default=default, hide_input=hidden, show_default=bool(default))
    return answer.strip()


def _ask_id(question: str, server: str = "") -> str:
    while True:
        name, _, written_server = _ask(question).removeprefix("@").partition(":")
        if re.fullmatch(r"\S+:\S+", whole := f"{name}:{written_server or server}") and name:
            return f"@{whole.lower()}"
        typer.echo("Write a whole Matrix id, such as @ada:example.org.")


def _matrix(home: Home, draft: "Draft") -> list["Check"]:
    from bot.matrix.checks import ENCRYPTION, check_matrix

    def check(recovery_key: str) -> list["Check"]:
        replaced = dict.fromkeys(["shared_secret", "registration_token", "accounts"], "")
        matrix = account | replaced | {"recovery_key": recovery_key}
        settings = draft.change({"owners": owners, "matrix": matrix})
        return asyncio.run(check_matrix(home, settings.matrix, None, owners=[owner]))

    owner = _ask_id("Your Matrix id")
    typer.echo("The bots need one account of their own. Register it in any Matrix client.")
    while (user := _ask_id("The bot account's Matrix id", owner.partition(":")[2])) == owner:
        typer.echo("That is your own account. The bots need another.")
    homeserver = _ask("Its homeserver, as a name or a URL", user.partition(":")[2])
    password = _ask("Its password (empty: give an access token)", "", secret=True)
    token = "" if password else _ask("Its access token", secret=True)
    account = {"homeserver": homeserver, "user": user, "password": password, "token": token}
    owners = list(dict.fromkeys([*draft.earlier.owners, owner]))
    checks = check("")
    if any(one.name == ENCRYPTION and not one.ok for one in checks):
        typer.echo("Another client has set up this account's encryption. Its recovery key signs our device.")
        if key := _ask("The recovery key (empty: stay unsigned)", "", secret=True):
            checks = check(key)
    return checks


def _model(_: Home, draft: "Draft") -> list["Check"]:
    now = draft.earlier
    name = _ask("The model, as provider:name, or none", now.model or "none")
    answers = dict.fromkeys(["model", "model_base_url", "model_api_key"], "")
    if name.lower() != "none":
        earlier_address = now.model_base_url if name == now.model else ""
        address = _ask("Its API's address, or usual", earlier_address or "usual")
        answers |= {"model": name, "model_base_url": "" if address.lower() == "usual" else address}
        # A key is kept only for the model and the address that it was given for.
        keeps = now.model_api_key and (name, answers["model_base_url"]) == (now.model, now.model_base_url)
        empty = "keep the one that is set" if keeps else "the provider's variable"
        answers["model_api_key"] = _ask(f"Its key (empty: {empty})", "", secret=True)
        if keeps and not answers["model_api_key"]:
            del answers["model_api_key"]
    return asyncio.run(doctor.model(draft.change(answers)))


def _github(_: Home, draft: "Draft") -> list["Check"]:
    kept = "keep what is set" if draft.earlier.github.signs_in else "no GitHub"
    token = _ask(f"A GitHub token (empty: {kept})", "", secret=True)
    answers = {"github": {"token": token, "app_id": "", "private_key_file": ""}} if token else {}
    return asyncio.run(doctor.github(draft.change(answers)))
