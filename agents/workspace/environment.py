"""What set-up left, kept for later trees: the `env` folder, and the untracked files in its tree."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agents.workspace.checkout import with_folders
from agents.workspace.folder import erase, is_plain, is_program, walk
from agents.workspace.recipe import Recipe
from agents.workspace.sandbox import Mount
from agents.workspace.site import Site
from config.value import Value

_DEPENDENCIES = {"node_modules", ".pnpm", "vendor", ".yarn", ".bundle", ".tox", ".nox", "bower_components"}
# Build tools keep their caches among the packages, and fail if they cannot.
_NODE_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")
_OUTPUT_FOLDERS = {"dist", "build", "_build", "out", "target", "lib", "esm", "cjs", ".next"}
_BINARY = (".o", ".so", ".a", ".rlib", ".node", ".class", ".wasm", ".tsbuildinfo")
_TRANSPILED = (".js", ".mjs", ".cjs")
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")


class Manifest(Value):
    made_in: str
    """The path of the site, as set-up saw it."""
    copied: tuple[str, ...]
    mounted: tuple[str, ...]
    compiled: tuple[str, ...]
    """Left out, because it belongs to the commit that set-up ran on."""
    build_caches: tuple[str, ...]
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
        """Lays itself over a fresh tree, whose own files win. Returns what it added, and the mounts."""
        added = [laid for path in self.manifest.copied for laid in self._copy(path, site)]
        mounts = [Mount(self.folder / "env", site.inside / "env")]
        for path in self.manifest.mounted:
            source, target = self.folder / "mounted" / path, site.tree / path
            if not _is_free(target):
                continue
            added.append(path)
            if not site.sandboxed:
                _clone(source, target, link=True)
                continue
            target.mkdir()
            mounts.append(Mount(source, site.inside / "tree" / path))
            for name in _NODE_CACHES if target.name == "node_modules" else ():
                (cache := site.root / "caches" / str(len(mounts))).mkdir(parents=True)
                mounts.append(Mount(cache, site.inside / "tree" / path / name, True))
        for path in self.manifest.build_caches:
            (site.root / path).parent.mkdir(exist_ok=True)
            if _is_free(site.root / path):
                _clone(self.folder / "caches" / path, site.root / path, link=False)
        for cached, path, blob, modified in self.manifest.bytecode:
            if blobs.get(path) == blob and cached not in blobs and is_plain(site.tree / cached):
                with suppress(FileExistsError):
                    (site.tree / cached).parent.mkdir(exist_ok=True)
                    shutil.copyfile(self.folder / "copied" / cached, site.tree / cached)
                    os.utime(site.tree / path, (modified, modified), follow_symlinks=False)
        if not site.sandboxed:
            _clone(self.folder / "env", site.env, link=True)
            self._relocate(site)
        return added, mounts

    def _copy(self, path: str, site: Site) -> Iterable[str]:
        source, target = self.folder / "copied" / path, site.tree / path
        if _is_free(target):
            _clone(source, target, link=False)
            yield path
        elif _is_folder(source) and _is_folder(target):
            for child in source.iterdir():
                yield from self._copy(f"{path}/{child.name}", site)

    def _relocate(self, site: Site) -> None:
        """With no mount to give each tree the same path, editable installs are pointed at this one."""
        old, new = self.manifest.made_in, str(site.root)
        for file in (site.root / path for path in self.manifest.relocate):
            if not is_plain(file.parent):
                continue
            if file.is_symlink():
                target = str(file.readlink()).replace(old, new)
                file.unlink()
                file.symlink_to(target)
            elif file.exists():
                _replace_in(file, {os.fsencode(old): os.fsencode(new)})


def untracked_in(tree: Path, blobs: Mapping[str, str]) -> list[str]:
    """The topmost files and folders that the commit does not have."""
    tracked = with_folders(blobs)
    found, prune = [], {".git"}
    for path, entry in walk(tree, prune):
        if path != ".git" and path not in tracked:
            prune.add(path)
            if entry.name != "__pycache__" and _is_storable(entry):
                found.append(path)
    return found


def seal(
    site: Site, recipe: Recipe, untracked: list[str], blobs: Mapping[str, str], secrets: list[str]
) -> Path:
    """Moves what set-up left into a folder of the site, which `Environment.load` can read, and returns it."""
    folder, tree = site.root / "sealed", site.tree
    folder.mkdir(mode=0o700)
    _move(site.env, folder / "env")
    caches = [p for p in recipe.build_caches if site.sandboxed and _is_folder(site.root / p)]
    for path in caches:
        _move(site.root / path, folder / "caches" / path)
    present = [path for path in untracked if is_plain((tree / path).parent) and os.path.lexists(tree / path)]
    bytecode = list(_bytecode(tree, blobs, set(present))) if site.sandboxed else []
    # pnpm keeps every package in one folder, which lets the links around it be a writable copy.
    stores = [f"{path}/.pnpm" if _is_folder(tree / path / ".pnpm") else path for path in present]
    mounted = [path for path in stores if _holds_dependencies(tree / path)]
    for path in mounted:
        _move(tree / path, folder / "mounted" / path)
        for name in _NODE_CACHES if Path(path).name == "node_modules" else ():
            erase(folder / "mounted" / path / name)
            (folder / "mounted" / path / name).mkdir()
    rest = sorted(set(present).difference(mounted))
    compiled = [] if recipe.sources_are_inputs else [path for path in rest if _is_compiled(tree / path)]
    copied = sorted(set(rest).difference(compiled))
    for path in (*copied, *(cached for cached, *_ in bytecode)):
        _move(tree / path, folder / "copied" / path)
    blanks = {secret.encode(): b"*" * len(secret.encode()) for secret in secrets}
    for path in _holding(folder, list(blanks)):
        if not (folder / path).is_symlink():
            _replace_in(folder / path, blanks)
    mentions = _holding(folder, [] if site.sandboxed else [os.fsencode(site.root)])
    manifest = Manifest(
        made_in=str(site.inside),
        copied=tuple(copied),
        mounted=tuple(mounted),
        compiled=tuple(compiled),
        build_caches=tuple(caches),
        bytecode=tuple(bytecode),
        relocate=tuple(re.sub("^(copied|mounted)", "tree", p) for p in mentions if not p.endswith(".pyc")),
    )
    (folder / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")
    return folder


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _is_folder(path: Path) -> bool:
    return is_plain(path) and path.is_dir()


def _is_free(path: Path) -> bool:
    return _is_folder(path.parent) and not os.path.lexists(path)


def _is_storable(entry: os.DirEntry[str]) -> bool:
    return entry.name.isprintable() and (entry.is_symlink() or entry.is_dir() or entry.is_file())


def _holds_dependencies(path: Path) -> bool:
    """A folder of links alone, as in each package of a pnpm workspace, is quicker to copy than to mount."""
    if not _is_folder(path) or not (path.name in _DEPENDENCIES or (path / "pyvenv.cfg").exists()):
        return False
    return any(entry.is_file(follow_symlinks=False) for _, entry in walk(path, {".bin"}))


def _is_compiled(path: Path) -> bool:
    if path.is_symlink():
        return False
    if path.is_dir():
        names = (entry.name for _, entry in walk(path))
        return path.name in _OUTPUT_FOLDERS and any(name.endswith(_BINARY + _TRANSPILED) for name in names)
    if path.suffix in _TRANSPILED and any(path.with_suffix(source).is_file() for source in _TYPESCRIPT):
        return True
    return not path.is_file() or path.name.endswith(_BINARY) or is_program(path)


def _bytecode(tree: Path, blobs: Mapping[str, str], prune: set[str]) -> Iterable[tuple[str, str, str, int]]:
    for path, entry in walk(tree, prune | {".git"}):
        cached = re.fullmatch(r"(.*/|)__pycache__/([^./]+)\.[^/]+\.pyc", path)
        if cached and entry.is_file(follow_symlinks=False) and path.isprintable() and path not in blobs:
            source = f"{cached[1]}{cached[2]}.py"
            file = tree / source
            # Set-up may have rewritten the source, and what it does to tracked files is not kept.
            if is_plain(file) and file.is_file() and _blob_of(file) == blobs.get(source):
                yield path, source, blobs[source], int(file.stat().st_mtime)


def _blob_of(file: Path) -> str:
    content = file.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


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
