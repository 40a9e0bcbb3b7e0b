"""Changes to the settings file that are tried before they are saved. Other keys stay as they are written."""

import os
from collections.abc import Mapping
from typing import Any

import yaml
from yaml.representer import SafeRepresenter

from config.document import read_document
from config.home import Home
from config.private_file import write_private
from config.problem import Problem
from config.settings import Settings, load_settings

_TEXT = "tag:yaml.org,2002:str"


class Draft:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.backup = home.settings.with_suffix(".yaml.old")
        self._original = home.settings.read_bytes() if home.settings.exists() else b""
        self._saved = self._text = self._original
        try:
            # The `matrix` section may be the very thing that the person has come to mend.
            self.earlier = self.change({"matrix": ""})
        except (Problem, yaml.YAMLError) as error:
            if isinstance(error, yaml.YAMLError):
                load_settings(home)
            raise Problem(f"{home.settings}: {error}") from None

    def change(self, answers: Mapping[str, Any]) -> Settings:
        """The saved settings with these answers. An empty answer removes its key."""
        root = yaml.compose(self._saved, yaml.SafeLoader)
        self._text = yaml.serialize(_merged(root, answers), allow_unicode=True, encoding="utf-8")
        trial = self._home.settings.with_suffix(".yaml.new")
        write_private(trial, self._text.decode())
        try:
            return read_document(trial, Settings, os.environ)
        except Problem as problem:
            raise Problem(str(problem).removeprefix(str(trial)).partition(": ")[2]) from None
        finally:
            trial.unlink()

    def save(self) -> None:
        if self._original and self._saved is self._original:
            self._home.settings.chmod(0o600)
            self._home.settings.replace(self.backup)
        write_private(self._home.settings, self._text.decode())
        self._saved = self._text


def _merged(node: yaml.Node | None, answer: Any) -> yaml.Node:
    if not isinstance(answer, Mapping):
        return SafeRepresenter().represent_data(answer)
    values = {key.value: value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}
    for key, inner in answer.items():
        if inner:
            values[key] = _merged(values.get(key), inner)
        else:
            values.pop(key, None)
    pairs = [(yaml.ScalarNode(_TEXT, key), value) for key, value in values.items()]
    return yaml.MappingNode("tag:yaml.org,2002:map", pairs)
