"""What a path says about a file: its role, and the names that others call it by."""

import posixpath
import re
from enum import IntEnum

from agents.proof.paths import is_prose, is_test_path
from agents.search.grammars import GRAMMARS

_UNPARSED = """rb php cs kt kts swift scala sh bash lua pl pm ex exs erl hs ml clj dart r jl m mm zig nim
pyx pxd vue svelte sql f90 groovy cu"""
_CODE = {*GRAMMARS, *_UNPARSED.split()}
_SIDE_FOLDERS = re.compile(
    r"(docs?|documentation|examples?|samples?|demos?|tutorials?|(\w+_)?bench(marks?|es)?)/"
)
_FOLDER_MODULES = frozenset({"__init__", "index", "mod"})


class Role(IntEnum):
    SOURCE = 0
    TEST = 1
    DOCUMENT = 2  # prose, and the code that illustrates it
    OTHER = 3  # settings, templates, styles, data


def suffix(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


def role_of(path: str) -> Role:
    if is_test_path(path) or path.startswith("testing/"):
        return Role.TEST
    if is_prose(path) or _SIDE_FOLDERS.match(path):
        return Role.DOCUMENT
    return Role.SOURCE if suffix(path) in _CODE else Role.OTHER


def module_of(path: str) -> str:
    """`a/b/c.py` and `a/b/c/__init__.py` → a/b/c."""
    module = posixpath.splitext(path)[0]
    folder, _, name = module.rpartition("/")
    return folder if folder and name in _FOLDER_MODULES else module


def endings(path: str) -> list[str]:
    """`a/b/c` → a/b/c, b/c, c."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def names_of(path: str) -> list[str]:
    """All that a report or an import may call the file. A name that starts with / is from the tree's root."""
    module = module_of(path)
    package = endings(posixpath.dirname(path)) if suffix(path) == "go" else []
    return [*endings(path), *endings(module), f"/{module}", *package]


def imported_modules(importer: str, written: str) -> list[str]:
    """What an import may refer to, in the form of `names_of`. Candidates that name no file do no harm."""
    folder = f"/{posixpath.dirname(importer)}"
    match suffix(importer):
        case "py" | "pyi":
            return _python_modules(folder, written)
        case "rs":
            route = re.sub(r"^((crate|super|self)::)+", "", written).partition("{")[0].strip(":").split("::")
            return ["/".join(route), "/".join(route[:-1])]
        case "java":
            return [written.replace(".", "/"), written.rpartition(".")[0].replace(".", "/")]
        case "go":
            return endings(written.strip('"`'))[1:] if "." in written else []
        case _ if written.startswith((".", '".')):
            target = posixpath.normpath(posixpath.join(folder, written.strip('"')))
            return [target, module_of(target)]
        case _:
            return [written.strip('"<>').removeprefix("@/")] if re.search("[./]", written) else []


def _python_modules(folder: str, statement: str) -> list[str]:
    plain = re.sub(r"#.*|\bas\s+\w+", "", statement)
    source, names = re.split(r"\bimport\b", f"{plain} import", maxsplit=2)[:2]
    source = source.removeprefix("from").strip()
    module = source.lstrip(".").replace(".", "/")
    if dots := len(source) - len(module):
        module = posixpath.normpath(posixpath.join(folder, "../" * (dots - 1), module))
    members = [posixpath.join(module, name.replace(".", "/")) for name in re.findall(r"[\w.]+", names)]
    # `import json` is not about some `json.py` deep in the tree.
    return [
        candidate
        for name in filter(None, (module, *members))
        for candidate in ([name] if "/" in name else [f"/{name}", f"/src/{name}", f"/lib/{name}"])
    ]
