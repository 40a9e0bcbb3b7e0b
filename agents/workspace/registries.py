"""The package indexes and certificates that the host is set up to use, without its passwords."""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from agents.workspace.git import without_passwords

_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"),
)
_PASSED_ON = re.compile(
    r"UV_(DEFAULT_INDEX|(EXTRA_)?INDEX(_URL)?|FIND_LINKS)|GO(PROXY|SUMDB|NOSUMDB|PRIVATE)"
)
_PIP_TO_UV = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "constraint": "UV_CONSTRAINT",
    "cert": "SSL_CERT_FILE",
}


@dataclass(frozen=True)
class Registries:
    variables: dict[str, str]
    files: dict[str, str]
    """By path in the site."""

    def urls(self) -> list[str]:
        return urls_in([*self.variables.values(), *self.files.values()])

    def local_paths(self) -> list[Path]:
        """Certificates, and indexes that are folders."""
        words = (word for value in self.variables.values() for word in re.split(r"[\s,]+", value))
        paths = {Path(word.removeprefix("file://")) for word in words}
        found = sorted(path for path in paths if path.is_absolute() and os.access(path, os.R_OK))
        return found + sorted({store for index in found for store in _stores_of(index)})


def _stores_of(index: Path) -> Iterator[Path]:
    """The folders beside an index where its pages say that the archives are."""
    for page in islice(index.glob("*/index.html"), 20):
        for name in re.findall(r'href="\.\./\.\./(\w[^/"]*)/', page.read_text(errors="replace")):
            yield index.parent / name


def urls_in(texts: Iterable[str]) -> list[str]:
    return [url for text in texts for url in re.findall(r"https?://[^\s\"',|)]+", text)]


def host_registries() -> Registries:
    variables = {name: os.environ[name] for name in _CERTIFICATES if name in os.environ}
    for key, value in _pip_settings().items():
        variables["PIP_" + key.upper().replace("-", "_")] = value
        variables[_PIP_TO_UV[key]] = value.replace(" ", ",") if key == "find-links" else value
    if "PIP_EXTRA_INDEX_URL" in variables:
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # What pip does with more than one index.
    variables |= _uv_settings()
    named = [*_assignments(_config_home() / "go/env"), *os.environ.items()]
    variables |= {name: value for name, value in named if _PASSED_ON.fullmatch(name)}
    npm = _npm_settings()
    if "cafile" in npm:
        variables["NODE_EXTRA_CA_CERTS"] = npm.pop("cafile")
    files = {
        "home/.npmrc": "".join(f"{key}={value}\n" for key, value in npm.items()),
        "env/cargo/config.toml": "".join(_cargo_settings()),
    }
    return Registries(
        {name: without_passwords(value) for name, value in variables.items()},
        {path: without_passwords(text) for path, text in files.items() if text},
    )


@cache
def default_indexes() -> list[str]:
    """What pip and npm use when nothing is set. Slow, and matters only where DNS sends them to a mirror."""
    said = []
    pip = (
        "from pip._internal.models.index import PyPI; print(PyPI.url, 'https://' + PyPI.file_storage_domain)"
    )
    for command in ([sys.executable, "-c", pip], ["npm", "config", "get", "registry"]):
        with suppress(OSError):
            said.append(subprocess.run(command, capture_output=True, text=True, cwd="/", check=False).stdout)
    return urls_in(said)


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_settings() -> dict[str, str]:
    files = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf"]
    files += [_config_home() / "pip/pip.conf", Path(os.environ.get("PIP_CONFIG_FILE", os.devnull))]
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read(files, encoding="utf-8")
    found = [item for name in ("global", "install") if name in parser for item in parser[name].items()]
    found += [(name[4:].lower(), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    settings = {key.replace("_", "-"): " ".join(value.split()) for key, value in found}
    return {key: value for key, value in settings.items() if key in _PIP_TO_UV and value}


def _uv_settings() -> dict[str, str]:
    settings = _toml(Path("/etc/uv/uv.toml")) | _toml(_config_home() / "uv/uv.toml")
    indexes = settings.get("index", [])
    found = {
        "UV_INDEX_URL": settings.get("index-url"),
        "UV_DEFAULT_INDEX": next((index["url"] for index in indexes if index.get("default")), None),
        "UV_INDEX": " ".join(index["url"] for index in indexes if not index.get("default")),
    }
    return {name: value for name, value in found.items() if value}


def _npm_settings() -> dict[str, str]:
    prefix = Path(shutil.which("node") or "/usr/bin/node").resolve().parent.parent
    found = [*_assignments(prefix / "etc/npmrc"), *_assignments(Path.home() / ".npmrc")]
    found += [
        (name[11:].lower(), value)
        for name, value in os.environ.items()
        if name.lower().startswith("npm_config_")
    ]
    return {key: value for key, value in found if re.fullmatch(r"(@[^:]+:)?registry|cafile", key)}


def _cargo_settings() -> Iterator[str]:
    settings = _toml(Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "config.toml"))
    for table in ("source", "registries"):
        for name, entries in settings.get(table, {}).items():
            for key in sorted(entries.keys() & {"replace-with", "registry", "index"}):
                yield f"{table}.{json.dumps(name)}.{key} = {json.dumps(entries[key])}\n"


def _toml(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return tomllib.loads(file.read_text(encoding="utf-8"))
    return {}


def _assignments(file: Path) -> list[tuple[str, str]]:
    with suppress(OSError, ValueError):
        return re.findall(r"""(?m)^\s*([^#;=\s]+)\s*=\s*["']?([^"'\s]+)""", file.read_text(encoding="utf-8"))
    return []
