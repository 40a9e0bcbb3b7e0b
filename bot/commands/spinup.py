"""The command that starts a team."""

from contextlib import suppress

from agents.forge.source import Source, parse_source
from agents.teams.spinup import Order, spin_up
from bot.commands.declaration import Call, Reply, command
from bot.commands.words import as_shell
from config.archetype import Archetype
from config.problem import Problem, did_you_mean
from config.settings import Settings
from config.template import find_template
from storage import teams
from storage.grants import Rank

_HINTS = {
    "repo": "An archetype is a named preset of repository, gate and template, from patchroom.yaml.",
    "template": "Only the person can choose one, by typing the command.",
}


@command("Portfolio", Rank.OWNER, hints=_HINTS)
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

    REPO is a folder on the bots' machine, a git URL, OWNER/NAME on GitHub, or the name of an archetype. The
    gate is the command that must pass, and set-up installs what it needs. Left out, both are detected from
    the build files. The shipped templates are `default`, `docs` (skips the locator) and `security` (adds a
    reviewer for sensitive paths). The team is disposable unless you add `keep`.
    """
    settings = call.installation.settings
    archetype = next((a for known, a in settings.archetypes.items() if known.lower() == repo.lower()), None)
    preset = archetype or Archetype(repo=repo)
    try:
        source = parse_source(preset.repo, settings)
    except Problem as problem:
        hint = "" if archetype else did_you_mean(repo, settings.archetypes, "the archetype ")
        raise Problem(f"{problem}{hint}") from None
    if call.by_tool and (
        template
        or (gate and preset.gate)
        or teams.on_source(call.tx, source.location)
        or (not archetype and _is_pinned(source, settings))
    ):
        raise Problem(
            "Only a person can choose a template, pass over an archetype or put a second team on a "
            f"repository, because that sets the rules for approving. Send it in chat: !spinup {name} {repo}"
        )
    order = Order(
        name=name,
        source=source,
        template=find_template(
            template or preset.template or settings.team_template, call.installation.home.root
        ),
        gate=as_shell(gate) or preset.gate,
        setup=as_shell(setup),
        keep=keep,
    )
    spin_up(call.tx, order, settings, call.person, call.reply_to)
    return None


def _is_pinned(source: Source, settings: Settings) -> bool:
    for archetype in settings.archetypes.values():
        with suppress(Problem):
            if parse_source(archetype.repo, settings).location.lower() == source.location.lower():
                return True
    return False
