"""The host's compilers and interpreters: the only things outside the system's folders that a sandbox sees."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
PYTHON = Path(sys.base_prefix, f"bin/python3.{sys.version_info.minor}").resolve()

_PROGRAMS = (
    *("node", "go", "cargo", "java", "mvn", "gradle", "ruby", "php", "deno", "bun", "zig", "make", "cmake"),
    *("just", "git", "bash", "cc", "postgres", "redis-server", "valkey-server"),
)
# A version manager puts a stand-in on PATH, and only the program itself can say where it really is.
_WHERE = {
    "node": ("-p", "process.execPath"),
    "ruby": ("-e", "puts RbConfig.ruby"),
    "go": ("env", "GOROOT"),
}


@dataclass
class Toolchains:
    visible: list[Path] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    home_links: dict[str, Path] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    """What set-up needs to find them."""
    builds: dict[str, int] = field(default_factory=dict)
    """Changes when a program is upgraded, and with it what may have been compiled against it."""

    def add(self, program: Path) -> None:
        """Shows the installation that `program` belongs to, unless that folder holds other things too."""
        prefix, home = program.parent.parent, Path.home().resolve()
        self.builds[str(program)] = program.stat().st_mtime_ns
        if str(program.parent) in SYSTEM_PATH:
            return
        shared = prefix in (home, *home.parents, home / ".local", home / ".cargo", Path("/opt"), Path("/srv"))
        if program.parent.name != "bin" or shared or (prefix / ".git").exists():
            self.visible += [program, prefix / "lib/node_modules", *prefix.glob("lib/python3*")]
            self.visible += [link for link in program.parent.glob("np[mx]") if link.is_symlink()]
        elif program.name == "go":
            self.visible.append(prefix)
        else:
            # Not its `etc` or `var`, nor the settings that conda and others keep at the top.
            parts = ("bin", "lib", "lib64", "libexec", "include", "share", "conf", "boot", "ssl")
            # Maven's `conf` also has the passwords of its servers.
            self.visible += [
                prefix / ("conf/logging" if (program.name, part) == ("mvn", "conf") else part)
                for part in parts
            ]
        self.path.append(str(program.parent))

    def use_node_headers(self, prefix: Path) -> None:
        """Else a native addon's build downloads them, from a host that `egress` or a mirror may lack."""
        self.variables["npm_config_nodedir"] = str(prefix)
        if prefix.parts[:2] != ("/", "usr"):
            self.visible.append(prefix / "include/node")


@cache
def host_toolchains() -> Toolchains:
    return find_toolchains()


def find_toolchains() -> Toolchains:
    found, home = Toolchains(), Path.home()
    found.add(PYTHON)
    for name in _PROGRAMS:
        if (program := _locate(name)) and program.is_file():
            found.add(program)
            if name == "node" and (program.parent.parent / "include/node/node.h").is_file():
                found.use_node_headers(program.parent.parent)
    rustup = Path(os.environ.get("RUSTUP_HOME", home / ".rustup"))
    if os.access(rustup, os.X_OK) and (cargo := shutil.which("cargo")):
        proxies = (
            "cargo",
            "cargo-clippy",
            "cargo-fmt",
            "clippy-driver",
            "rustc",
            "rustdoc",
            "rustfmt",
            "rustup",
        )
        # rustup needs a folder that it can write, so it gets one in the sandbox's home.
        found.home_links = {f".rustup/{name}": rustup / name for name in ("toolchains", "settings.toml")}
        found.visible += found.home_links.values()
        found.visible += [Path(cargo).parent.resolve() / proxy for proxy in proxies]
    # Homebrew's programs load their libraries, and the loader itself, from each other's folders.
    found.visible += [Path("/home/linuxbrew/.linuxbrew", name) for name in ("Cellar", "opt", "lib")]
    found.path += SYSTEM_PATH
    # Last on PATH, where uv finds one when a project asks for another version.
    pyenv = Path(os.environ.get("PYENV_ROOT", home / ".pyenv"))
    for versions in (pyenv / "versions", home / ".local/share/uv/python"):
        if os.access(versions, os.X_OK):
            found.visible.append(versions)
            found.path += sorted(str(python.parent) for python in versions.glob("*/bin/python3"))
    found.path += sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found.visible = [path for path in found.visible if os.access(path, os.F_OK)]
    found.path = list(dict.fromkeys(found.path))
    return found


def _locate(name: str) -> Path | None:
    if not (listed := shutil.which(name)):
        return None
    program = Path(listed).resolve()
    if name in _WHERE and (program.name != name or "shims" in program.parts):
        said = subprocess.run([listed, *_WHERE[name]], capture_output=True, text=True, cwd="/", check=False)
        if said.returncode:
            return None
        return Path(said.stdout.strip(), "bin/go" if name == "go" else "").resolve()
    return None if "shims" in program.parts else program
