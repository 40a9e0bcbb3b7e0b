"""How each agent is told to use the relay, and to want nothing else from the network."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from agents.coders.acp.upstream import Family, Upstream
from config.coders import Coder
from config.problem import Problem

Variables = dict[str, str]

_LONGEST_REPLY = 16_000


@dataclass(frozen=True)
class Route:
    """The model as the agent sees it."""

    upstream: Upstream
    origin: str
    key: str
    context: int

    @property
    def model(self) -> str:
        return self.upstream.endpoint.name

    @property
    def url(self) -> str:
        """As that family's own client wants it: only OpenAI's has the version in it."""
        return f"{self.origin}/v1" if self.upstream.family == Family.OPENAI else self.origin


def _usual(route: Route) -> Variables:
    names = {
        Family.OPENAI: ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"),
        Family.ANTHROPIC: ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_MODEL"),
        Family.GOOGLE: ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "GEMINI_MODEL"),
    }[route.upstream.family]
    return dict(zip(names, (route.url, route.key, route.model), strict=True))


def _opencode(route: Route) -> Variables:
    endpoint = route.upstream.endpoint
    responses = endpoint.provider_name == "openai-responses" or (
        endpoint.provider_name == "openai" and not endpoint.url
    )
    client, version = {
        Family.OPENAI: ("openai" if responses else "openai-compatible", "v1"),
        Family.ANTHROPIC: ("anthropic", "v1"),
        Family.GOOGLE: ("google", "v1beta"),
    }[route.upstream.family]
    provider = {
        "npm": f"@ai-sdk/{client}",
        "options": {"baseURL": f"{route.origin}/{version}", "apiKey": route.key},
        # It sums up its history when less than a reply's worth of the window is left.
        "models": {
            route.model: {"limit": {"context": route.context + _LONGEST_REPLY, "output": _LONGEST_REPLY}}
        },
    }
    config = {
        "provider": {"patchroom": provider},
        "enabled_providers": ["patchroom"],
        "model": f"patchroom/{route.model}",
        "agent": {"title": {"disable": True}},
        "permission": {"webfetch": "deny", "websearch": "deny", "question": "deny"},
        "share": "disabled",
        **dict.fromkeys(("autoupdate", "lsp", "formatter", "snapshot"), False),
    }
    return {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}


def _claude_code(route: Route) -> Variables:
    sizes = ("HAIKU", "SONNET", "OPUS")
    return _usual(route) | {f"ANTHROPIC_DEFAULT_{size}_MODEL": route.model for size in sizes}


def _codex(route: Route) -> Variables:
    provider = {
        "name": "Patchroom",
        "base_url": route.url,
        "env_key": "OPENAI_API_KEY",
        "wire_api": "responses",
    }
    config = {
        "model": route.model,
        "model_provider": "patchroom",
        "model_providers": {"patchroom": provider},
        "web_search": "disabled",
    }
    return {
        "OPENAI_API_KEY": route.key,
        "MODEL_PROVIDER": "patchroom",
        "CODEX_CONFIG": json.dumps(config),
        "DEFAULT_AUTH_REQUEST": json.dumps({"methodId": "api-key"}),
    }


@dataclass(frozen=True)
class Preset:
    routed: Callable[[Route], Variables] = _usual
    always: Variables = field(default_factory=dict)
    family: Family | None = None
    """The only API that it speaks."""
    arguments: tuple[str, ...] = ()
    """What starts ACP, for a command that is only the program's name."""
    remembers: bool = False
    """Whether it is known to keep a turn that is cut short. Gemini CLI forgets it, with the task."""


_OPENCODE_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "PROJECT_CONFIG")

PRESETS = {
    "opencode": Preset(
        _opencode,
        {"OPENCODE_PURE": "1"} | {f"OPENCODE_DISABLE_{what}": "1" for what in _OPENCODE_OFF},
        arguments=("acp",),
        remembers=True,
    ),
    "claude-agent-acp": Preset(
        _claude_code, {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}, Family.ANTHROPIC, remembers=True
    ),
    "gemini": Preset(_usual, {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, Family.GOOGLE, ("--acp",)),
    # Its own sandbox can't start inside ours.
    "codex-acp": Preset(
        _codex, {"INITIAL_AGENT_MODE": "agent-full-access", "NO_BROWSER": "1"}, Family.OPENAI, remembers=True
    ),
}


def preset_of(coder: Coder) -> Preset:
    return PRESETS.get(PurePosixPath(coder.acp[0]).name, Preset())


def arguments_of(coder: Coder) -> Sequence[str]:
    return coder.acp[1:] or preset_of(coder).arguments


def check_pairing(coder: Coder, upstream: Upstream) -> None:
    family, key = preset_of(coder).family, upstream.endpoint.checked_key()
    if family not in (None, upstream.family):
        raise Problem(
            f"{coder.acp[0]} can't use {upstream.endpoint}: it speaks only the API of {family}. "
            f"Set the coder's `model` to {family}:NAME."
        )
    if leaked := [name for name, value in coder.env.items() if len(key) >= 8 and key in value]:
        raise Problem(
            f"The coder's `env` puts the model's key in {leaked[0]}, where the repository's code could read "
            'it. Write "{key}" there, which is the key to the relay.'
        )


def variables_of(coder: Coder, route: Route | None) -> Variables:
    """A person's own come last, with `{url}`, `{key}` and `{model}` filled in."""
    preset, own = preset_of(coder), dict(coder.env)
    if route is None:
        return preset.always | own
    for mark, value in (("{url}", route.url), ("{key}", route.key), ("{model}", route.model)):
        own = {name: text.replace(mark, value) for name, text in own.items()}
    return preset.always | preset.routed(route) | own
