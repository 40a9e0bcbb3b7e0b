"""How a command starts in a site: what it can see, its variables, and its services."""

import os
import shlex
import shutil
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from agents.jobs.channel import Progress
from agents.workspace.folder import is_plain, reporting
from agents.workspace.outcome import Outcome
from agents.workspace.ports import Ports
from agents.workspace.process import run_capped
from agents.workspace.sandbox import USER, Mount, bubblewrap
from agents.workspace.site import WRITABLE, Site
from agents.workspace.toolchains import PYTHON, SYSTEM_PATH, host_toolchains
from config.build import Build, Service
from config.home import Home
from config.problem import Problem

SERVICE_FAILED = 125
SERVICE_PATIENCE = 60

_SCRIPTS = Path(__file__).resolve().parent / "inside"
_SHELL = shutil.which("bash", path=os.pathsep.join(SYSTEM_PATH)) or "/bin/sh"
_LONGEST_COMMAND = 100_000


@dataclass(frozen=True)
class Shell:
    site: Site
    build: Build
    objects: Path
    mounts: Sequence[Mount]
    visible: Sequence[Path] = ()

    async def run(
        self,
        command: str,
        env: Mapping[str, str],
        progress: Progress,
        *,
        services: bool = False,
        ports: Ports | None = None,
        stdio: socket.socket | None = None,
    ) -> Outcome:
        """With `stdio`, that is the command's input and output."""
        if "\0" in command or len(command.encode()) > _LONGEST_COMMAND:
            raise Problem(f"A command must be text of at most {_LONGEST_COMMAND:,} bytes.")
        site, variables = self.site, self._variables(env)
        lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
        # The watcher looks five times a second. These hold in between, and make the kernel pick us last.
        lines.append("{ ulimit -c 0; echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null")
        if site.sandboxed:
            lines.append(f"ulimit -u {self.build.processes * 16} 2>/dev/null")
            # `--die-with-parent` misses a death in the sandbox's first milliseconds.
            lines.append("exec 3<&0 </dev/null; ({ read _ <&3; kill -9 0; } >/dev/null 2>&1 &); exec 3<&-")
        if services:
            lines += [_start(name, service) for name, service in self.build.services.items()]
        passed = [stdio.fileno()] if stdio else []
        redirection = "".join(f" <&{number} >&{number} {number}>&-" for number in passed)
        lines.append(f"exec {_SHELL} -c {shlex.quote(command)}{redirection}")
        # In a file, because any user can read a command line, and bubblewrap itself must not get variables
        # such as LD_PRELOAD.
        (self._programs() / "start").write_text("\n".join(lines), encoding="utf-8")
        argv = [_SHELL, str(site.inside / "bin/start")]
        for port, link in ports.links.items() if ports else ():
            argv = [*_script("listen"), str(link.fileno()), str(port), *argv]
            passed.append(link.fileno())
        argv = [*(self._sandbox() if site.sandboxed else _script("supervise")), *argv]
        with reporting("start the command"):
            return await run_capped(argv, {}, site, self.build, progress, passed)

    def _programs(self) -> Path:
        """Made before the site's first command, so nothing that a command wrote is in the way."""
        folder = self.site.root / "bin"
        if not folder.exists():
            folder.mkdir()
            for name, target in (("python", PYTHON), ("python3", PYTHON), ("uv", _uv())):
                (folder / name).symlink_to(target)
            for name, target in host_toolchains().home_links.items():
                (self.site.root / "home" / name).parent.mkdir(exist_ok=True)
                (self.site.root / "home" / name).symlink_to(target)
        return folder

    def _sandbox(self) -> list[str]:
        site = self.site
        for mount in self.mounts:
            # bubblewrap follows links while it makes a mount point, and does so with the host in reach.
            if mount.target.is_relative_to(site.inside / "tree"):
                point = site.root / mount.target.relative_to(site.inside)
                if not is_plain(point):
                    raise Problem(f"A link has taken the place of {point.relative_to(site.tree)}.")
        places = {"tmp": Path("/tmp"), "shm": Path("/dev/shm")}
        mounts = [Mount(site.root / name, places.get(name, site.inside / name), True) for name in WRITABLE]
        mounts += [
            Mount(site.root / "bin", site.inside / "bin"),
            Mount(self.objects, site.inside / "objects"),
        ]
        visible = [*host_toolchains().visible, *self.visible, _uv(), _SCRIPTS]
        private = [folder for folder in site.root.parents if Home(folder).database.exists()]
        arguments = bubblewrap(site.root / "etc", visible, [*mounts, *self.mounts], private)
        return [*arguments, "--chdir", str(site.inside / "tree"), "--"]

    def _variables(self, extra: Mapping[str, str]) -> dict[str, str]:
        inside, toolchains = self.site.inside, host_toolchains()
        env, home = inside / "env", inside / "home"
        path = [env / "venv/bin", env / "bin", env / "cargo/bin", inside / "tree/node_modules/.bin"]
        host_path = [] if self.site.sandboxed else os.get_exec_path()
        variables = {
            "PATH": os.pathsep.join(map(str, [*path, *toolchains.path, inside / "bin", *host_path])),
            "HOME": str(home),
            "TMPDIR": "/tmp" if self.site.sandboxed else str(inside / "tmp"),
            "USER": USER,
            "LANG": "C.UTF-8",
            "CI": "true",
            "PYTHONUNBUFFERED": "1",
            "PATCHROOM_SCRIPTS": str(_SCRIPTS),
            "VIRTUAL_ENV": str(env / "venv"),
            "UV_PROJECT_ENVIRONMENT": str(env / "venv"),
            "UV_PYTHON_INSTALL_DIR": str(env / "python"),
            "UV_PYTHON_PREFERENCE": "system",
            "UV_TOOL_DIR": str(env / "tools"),
            "UV_TOOL_BIN_DIR": str(env / "bin"),
            "npm_config_prefix": str(env),
            "npm_config_update_notifier": "false",
            "YARN_GLOBAL_FOLDER": str(env / "yarn"),
            "CARGO_HOME": str(env / "cargo"),
            "GOMODCACHE": str(env / "go"),
            "GOBIN": str(env / "bin"),
            "PLAYWRIGHT_BROWSERS_PATH": str(env / "browsers"),
        }
        for name, value in (*self.build.env.items(), *extra.items()):
            prepend = name in ("PATH", "PYTHONPATH") and name in variables
            variables[name] = value + os.pathsep + variables[name] if prepend else value
        return variables


def _uv() -> Path:
    return Path(find_uv_bin()).resolve()


def _script(name: str) -> list[str]:
    return [str(PYTHON), "-I", "-S", str(_SCRIPTS / f"{name}.py")]


def service_failure(name: str) -> str:
    return f"The service {name} did not become ready."


def _start(name: str, service: Service) -> str:
    """Each start gets an empty `$SERVICE_DIR`. A service's output is shown only if it fails to start."""
    return f"""(
  export SERVICE_DIR="$(mktemp -d)"; log="$(mktemp)"; end=$(($(date +%s) + {SERVICE_PATIENCE}))
  {_SHELL} -c {shlex.quote(service.command)} >>"$log" 2>&1 & server=$!
  until timeout {SERVICE_PATIENCE} {_SHELL} -c {shlex.quote(service.ready)} >"$log.ready" 2>&1; do
    if ! {{ kill -0 $server 2>/dev/null || wait $server; }} || [ "$(date +%s)" -gt $end ]; then
      tail -n 100 "$log" "$log.ready" -q; echo {shlex.quote(service_failure(name))}; exit 1
    fi
    sleep 0.05
  done
) || exit {SERVICE_FAILED}"""
