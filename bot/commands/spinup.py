"""The command that starts a team."""

from agents.forge.source import parse_source
from agents.teams.spinup import spin_up
from bot.commands.declaration import Call, Reply, command
from bot.commands.words import as_shell
from config.blueprint import load_template
from storage.grants import Rank


@command("Portfolio", Rank.OWNER)
def spinup(
    call: Call,
    name: str,
    repo: str,
    *,
    gate: str = "",
    setup: str = "",
    template: str = "",
    keep: bool = False,
) -> Reply:
    """Starts a team on a repository, and opens its room.

    REPO is a folder on the bots' machine, a git URL, or OWNER/NAME on GitHub. The gate is the command that
    must pass, and set-up installs what it needs. Left out, both are detected from the build files.
    """
    settings = call.installation.settings
    blueprint = load_template(template or settings.team_template, call.installation.home.root)
    choices = {key: as_shell(value) for key, value in (("gate", gate), ("setup", setup)) if value}
    spin_up(call.tx, name, parse_source(repo, settings), blueprint, choices, keep, call.person, call.reply_to)
    return None
