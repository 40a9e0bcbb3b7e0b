"""Runs a recipe's set-up: the one command that has a network and credentials."""

import re
from collections.abc import Mapping
from pathlib import Path

from agents.jobs.channel import Progress
from agents.workspace.outcome import SetupFailed
from agents.workspace.ports import Ports
from agents.workspace.recipe import Recipe
from agents.workspace.registries import host_registries, urls_in
from agents.workspace.relay import Relay
from agents.workspace.sandbox import Mount
from agents.workspace.shell import Shell
from agents.workspace.site import Site
from agents.workspace.toolchains import host_toolchains
from config.redaction import start_of

_INSTALLERS = {
    "UV_COMPILE_BYTECODE": "1",  # Gates cannot write it.
    "UV_LINK_MODE": "copy",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "POETRY_KEYRING_ENABLED": "false",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "HUSKY": "0",
    "GIT_TERMINAL_PROMPT": "0",
}


async def run_setup(
    site: Site, objects: Path, recipe: Recipe, credentials: Mapping[str, str], progress: Progress
) -> None:
    registries = host_registries()
    site.env.mkdir()
    for path, text in registries.files.items():
        (site.root / path).parent.mkdir(parents=True, exist_ok=True)
        (site.root / path).write_text(text, encoding="utf-8")
    mounts = [Mount(site.env, site.inside / "env", True)]
    of_host = host_toolchains().variables | registries.variables
    variables = {name: value for name, value in of_host.items() if name not in recipe.env}
    variables |= {**_INSTALLERS, **credentials}
    # uv does the installing, but people know pip's names.
    for name in ("INDEX_URL", "EXTRA_INDEX_URL"):
        given = {**recipe.env, **credentials}
        if f"PIP_{name}" in given and f"UV_{name}" not in given:
            variables[f"UV_{name}"] = given[f"PIP_{name}"]
    steps = (*recipe.before_setup, recipe.setup, *recipe.after_setup)
    command = " && ".join(f"(\n{step}\n)" for step in steps)
    relay = Relay([*registries.urls(), *urls_in(credentials.values())], recipe.egress)

    def hide(text: str) -> str:
        for secret in secret_parts(credentials):
            text = text.replace(secret, "[redacted]")
        return text

    async with Ports(sandboxed=site.sandboxed) as ports:
        variables |= relay.open(ports)
        shell = Shell(site, recipe, objects, mounts, registries.local_paths())
        outcome = await shell.run(
            command, variables, lambda line: progress(f"Set-up: {start_of(hide(line), 80)}"), ports=ports
        )
    if not outcome.ok:
        refused = relay.refusals()
        remedy = outcome.cap_message(recipe) or "Change it with `!set setup COMMAND`."
        message = f"Set-up (`{recipe.setup}`) failed with exit status {outcome.exit_code}.{refused} {remedy}"
        raise SetupFailed(message, outcome.but(output=hide(outcome.output)))


def secret_parts(credentials: Mapping[str, str]) -> list[str]:
    """What to hide: of a URL only its password. No user name or short word, which would match all over."""
    parts = []
    for name, value in credentials.items():
        if not re.search("USER(NAME)?$", name):
            parts += re.findall(r"://(?:[^/\s:@]*:)?([^/\s]+)@", value) or [value]
    return [part for part in parts if len(part) >= 8]
