"""bubblewrap: whether it works here, and what a command in it can see."""

import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

USER = "sandbox"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu")
# Named one by one, since the rest of /etc holds secrets, which a Patchroom that runs as root could read.
_ETC = (
    *("alternatives", "ld.so.cache", "localtime", "os-release", "debian_version", "protocols", "services"),
    *(
        "mime.types",
        "fonts",
        "ssl/certs",
        "ssl/cert.pem",
        "ssl/openssl.cnf",
        "ca-certificates",
        "pki/ca-trust",
    ),
    *("pki/tls/certs", "pki/tls/cert.pem", "crypto-policies", "java*", "python3*", "maven/m2.conf", "perl"),
)
# People and containers keep settings and applications in these.
_HIDDEN = ("/usr/etc", "/usr/src", "/usr/app", "/usr/local/etc", "/usr/local/src", "/usr/local/var")
_OWN_ETC = {
    "passwd": f"root:x:0:0::/root:/bin/sh\n{USER}:x:1000:1000::/sandbox/home:/bin/sh\n",
    "group": f"root:x:0:\n{USER}:x:1000:\n",
    "hosts": f"127.0.0.1 localhost {USER}\n::1 localhost\n",
}
# Never root inside, even when Patchroom is: Postgres refuses to start as root, and tests of permissions fail.
_ISOLATION = (
    *("--unshare-user", "--unshare-all", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"),
    *("--hostname", USER, "--die-with-parent", "--proc", "/proc", "--dev", "/dev"),
)


class Mount(NamedTuple):
    source: Path
    target: Path
    writable: bool = False


def sandbox_problem() -> str | None:
    """None if bubblewrap works here; otherwise the cause and the line that fixes it."""
    or_none = " Or write `sandbox: none` in patchroom.yaml, to run repositories' code with your own rights."
    if not shutil.which("bwrap"):
        managers = {"dnf": "dnf install", "pacman": "pacman -S", "zypper": "zypper install", "apk": "apk add"}
        install = next((line for name, line in managers.items() if shutil.which(name)), "apt install")
        return f"bubblewrap is not installed. Install it with `sudo {install} bubblewrap`.{or_none}"
    trial = subprocess.run(
        ["bwrap", *_system(), *_ISOLATION, "/bin/sh", "-c", ":"], capture_output=True, text=True, check=False
    )
    if trial.returncode == 0:
        return None
    return f"bubblewrap cannot make a sandbox here ({trial.stderr.strip()}). {_remedy()}{or_none}"


def _remedy() -> str:
    if Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
        options = " ".join(
            f"--security-opt {kind}=unconfined" for kind in ("seccomp", "apparmor", "systempaths")
        )
        return f"This container restricts user namespaces: start it with `{options}`."
    for setting, closed, opened in (
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("user.max_user_namespaces", "0", "15000"),
    ):
        file = Path("/proc/sys", *setting.split("."))
        if file.exists() and file.read_text().strip() == closed:
            return f"User namespaces are restricted: allow them with `sudo sysctl -w {setting}={opened}`."
    return "It needs user namespaces: allow them for this user, or for this systemd unit."


@cache
def _system_paths() -> list[Path]:
    return [*map(Path, _SYSTEM), *(path for name in _ETC for path in Path("/etc").glob(name))]


@cache
def _system() -> list[str]:
    arguments = []
    for path in _system_paths():
        if path.is_symlink() and len(path.parts) == 2:
            arguments += ["--symlink", str(path.readlink()), str(path)]
        else:
            arguments += ["--ro-bind-try", str(path), str(path)]
    return arguments


def bubblewrap(
    etc: Path, visible: Iterable[Path], mounts: Iterable[Mount], private: Iterable[Path]
) -> list[str]:
    """The command line, up to the command. `etc` is a folder for the sandbox's own files. `private` is
    hidden even in a system folder. The caller starts a new session, so there is no terminal to reach."""
    hidden = [path for path in map(Path, _HIDDEN) if path.is_dir() and not path.is_symlink()]
    hidden += [path for path in (Path.home(), *private) if _within(path, [Path("/usr")]) and path.is_dir()]
    arguments = [shutil.which("bwrap") or "bwrap", *_system(), *_ISOLATION]
    arguments += [word for path in hidden for word in ("--tmpfs", str(path))]
    etc.mkdir(exist_ok=True)
    for name, text in _OWN_ETC.items():
        (etc / name).write_text(text)
        arguments += ["--ro-bind", str(etc / name), f"/etc/{name}"]
    for mount in mounts:
        arguments += ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target)]
    shown: list[Path] = []
    for path in sorted(set(visible)):
        if _within(path, shown) or (_within(path, _system_paths()) and not _within(path, hidden)):
            continue
        shown.append(path)
        # npm finds the rest of itself from where its link leads.
        if path.is_symlink() and path.name in ("npm", "npx"):
            arguments += ["--symlink", str(path.readlink()), str(path)]
        else:
            arguments += ["--ro-bind-try", str(path), str(path)]
    # These live in memory, where no cap would count what is written.
    return arguments + [word for path in ("/", "/dev", *hidden) for word in ("--remount-ro", str(path))]


def _within(path: Path, folders: Iterable[Path]) -> bool:
    text = f"{path}/"
    return any(text.startswith(f"{folder}/") for folder in folders)
