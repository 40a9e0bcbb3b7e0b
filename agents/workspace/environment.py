"""What set-up left, kept for later trees: the `env` folder, and the untracked files in its tree."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.workspace.folder import erase, is_plain, walk
from agents.workspace.sandbox import Mount
from agents.workspace.site import Site
from config.value import Value

_DEPENDENCIES = {"node_modules", "vendor", ".yarn", ".bundle", ".tox", ".nox", "bower_components"}
# Build tools keep their caches among the packages, and fail if they cannot.
_NODE_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")
_OUTPUT_FOLDERS = {"dist", "build", "_build", "out", "target", "lib", "esm", "cjs", ".next"}
_BINARY = (".o", ".so", ".a", ".rlib", ".node", ".class", ".wasm", ".tsbuildinfo")
_TRANSPILED = (".js", ".mjs", ".cjs")


class Manifest(Value):
    made_in: str
    """The path of the site, as set-up saw it."""
    copied: tuple[str, ...]
    mounted: tuple[str, ...]
    compiled: tuple[str, ...]
    """Left out, because it belongs to the commit that set-up ran on."""
    bytecode: tuple[tuple[str, str, str, int], ...]
    """A cached file, and the path, blob and modification time of its source."""
    relocate: tuple[str, ...]
    """Without a sandbox: the files that hold `made_in`."""


@dataclass(frozen=True)
class Environment:
    folder: Path
    manifest: Manifest

    @classmethod
    def load(cls, folder: Path) -> "Environment":
        return cls(folder, Manifest.model_validate_json((folder / "manifest.json").read_bytes()))

    def install(self, site: Site, blobs: Mapping[str, str]) -> tuple[list[str], list[Mount]]:
        """Lays itself over a fresh tree, whose own files win. Returns what it added, and mounts."""
        added, mounts = [], [Mount(self.folder / "env", site.inside / "env")]
        for path in (*self.manifest.copied, *self.manifest.mounted):
            source, target = self.folder / "tree" / path, site.tree / path
            if os.path.lexists(target) or not is_plain(target) or not target.parent.is_dir():
                continue
            added.append(path)
            if path in self.manifest.copied or not site.sandboxed:
                _clone(source, target, link=path in self.manifest.mounted)
                continue
            target.mkdir()
            mounts.append(Mount(source, site.inside / "tree" / path))
            for name in _NODE_CACHES if target.name == "node_modules" else ():
                (cache := site.root / "caches" / str(len(mounts))).mkdir(parents=True)
                mounts.append(Mount(cache, site.inside / "tree" / path / name, True))
        for cached, path, blob, modified in self.manifest.bytecode:
            if blobs.get(path) == blob and cached not in blobs and is_plain(site.tree / cached):
                (site.tree / cached).parent.mkdir(exist_ok=True)
                shutil.copyfile(self.folder / "tree" / cached, site.tree / cached)
                os.utime(site.tree / path, (modified, modified), follow_symlinks=False)
        if not site.sandboxed:
            _clone(self.folder / "env", site.env, link=True)
            self._relocate(site)
        return added, mounts

    def _relocate(self, site: Site) -> None:
        """With no mount to give each tree the same path, editable installs are pointed at this one."""
        old, new = self.manifest.made_in, str(site.root)
        for file in (site.root / path for path in self.manifest.relocate):
            if file.is_symlink():
                target = str(file.readlink()).replace(old, new)
                file.unlink()
                file.symlink_to(target)
            elif file.exists():
                _replace_in(file, {os.fsencode(old): os.fsencode(new)})


def untracked_in(tree: Path, blobs: Mapping[str, str]) -> list[str]:
    """The topmost files and folders that the commit does not have."""
    folders = {str(parent) for path in blobs for parent in PurePosixPath(path).parents}
    found, prune = [], {".git"}
    for path, entry in walk(tree, prune):
        if path != ".git" and path not in blobs and path not in folders:
            prune.add(path)
            if entry.name != "__pycache__" and _is_storable(entry):
                found.append(path)
    return found


def seal(
    site: Site, untracked: list[str], blobs: Mapping[str, str], *, keep_compiled: bool, secrets: list[str]
) -> Path:
    """Moves what set-up left into a folder of the site, which `Environment.load` can read, and returns it."""
    folder = site.root / "sealed"
    folder.mkdir()
    site.env.rename(folder / "env")
    present = [p for p in untracked if is_plain((site.tree / p).parent) and os.path.lexists(site.tree / p)]
    mounted = [path for path in present if _holds_dependencies(site.tree / path)]
    compiled = [p for p in present if p not in mounted and not keep_compiled and _is_compiled(site.tree / p)]
    copied = sorted(set(present).difference(mounted, compiled))
    bytecode = list(_bytecode(site.tree, blobs, set(present))) if site.sandboxed else []
    for path in (*copied, *mounted, *(cached for cached, *_ in bytecode)):
        (folder / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
        (site.tree / path).rename(folder / "tree" / path)
    for path in mounted:
        for name in _NODE_CACHES if Path(path).name == "node_modules" else ():
            erase(folder / "tree" / path / name)
            (folder / "tree" / path / name).mkdir()
    blanks = {secret.encode(): b"*" * len(secret.encode()) for secret in secrets}
    for path in _holding(folder, list(blanks)):
        if not (folder / path).is_symlink():
            _replace_in(folder / path, blanks)
    relocate = _holding(folder, [] if site.sandboxed else [os.fsencode(site.root)])
    manifest = Manifest(
        made_in=str(site.inside),
        copied=tuple(copied),
        mounted=tuple(mounted),
        compiled=tuple(compiled),
        bytecode=tuple(bytecode),
        relocate=tuple(path for path in relocate if not path.endswith(".pyc")),
    )
    (folder / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")
    return folder


def _is_storable(entry: os.DirEntry[str]) -> bool:
    return entry.name.isprintable() and (entry.is_symlink() or entry.is_dir() or entry.is_file())


def _holds_dependencies(path: Path) -> bool:
    """A folder of links alone, as in each package of a pnpm workspace, is quicker to copy than to mount."""
    if path.is_symlink() or not (path.name in _DEPENDENCIES or (path / "pyvenv.cfg").exists()):
        return False
    return any(entry.is_file(follow_symlinks=False) for _, entry in walk(path, {".bin"}))


def _is_compiled(path: Path) -> bool:
    if path.is_symlink():
        return False
    if path.is_dir():
        names = (entry.name for _, entry in walk(path))
        return path.name in _OUTPUT_FOLDERS and any(name.endswith(_BINARY + _TRANSPILED) for name in names)
    if not path.is_file():
        return True
    with path.open("rb") as file:
        return path.name.endswith(_BINARY) or file.read(4) == b"\x7fELF"


def _bytecode(tree: Path, blobs: Mapping[str, str], prune: set[str]) -> Iterable[tuple[str, str, str, int]]:
    for path, entry in walk(tree, prune | {".git"}):
        folder, _, name = path.rpartition("__pycache__/")
        source = folder + name.partition(".")[0] + ".py"
        if name.endswith(".pyc") and source in blobs and path.isprintable() and path not in blobs:
            file = tree / source
            if entry.is_file(follow_symlinks=False) and is_plain(file) and file.is_file():
                yield path, source, blobs[source], int(file.stat().st_mtime)


def _holding(folder: Path, needles: list[bytes]) -> Iterable[str]:
    for path, entry in walk(folder) if needles else ():
        if entry.is_symlink():
            content = os.fsencode(Path(entry).readlink())
        else:
            content = Path(entry).read_bytes() if entry.is_file() else b""
        if any(needle in content for needle in needles):
            yield path


def _replace_in(file: Path, replacements: Mapping[bytes, bytes]) -> None:
    """As a new file, since the old one may be a hard link into the cache."""
    content, mode = file.read_bytes(), file.stat().st_mode
    for old, new in replacements.items():
        content = content.replace(old, new)
    file.parent.chmod(file.parent.stat().st_mode | 0o700)
    file.unlink()
    file.write_bytes(content)
    file.chmod(mode)


def _clone(source: Path, target: Path, *, link: bool) -> None:
    """Times are kept, so to `make` all of it is older than the fresh tree."""
    copy = os.link if link else shutil.copy2
    if source.is_symlink() or not source.is_dir():
        shutil.copy2(source, target, follow_symlinks=False)
        return
    target.mkdir()
    for path, entry in walk(source):
        if entry.is_dir(follow_symlinks=False):
            (target / path).mkdir()
        elif _is_storable(entry):
            copy(entry.path, f"{target}/{path}", follow_symlinks=False)
