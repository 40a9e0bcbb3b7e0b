"""How to set up and test a repository: what a person said, completed by what its files say."""

from config.build import Build


class Recipe(Build):
    """An empty `gate` means that none was found; an empty `setup` or `compile`, that none is needed."""

    detected: dict[str, str] = {}  # noqa: RUF012
    """For each key that was detected, the file that gave it away."""
    autofixers: tuple[str, ...] = ()
    before_setup: tuple[str, ...] = ()
    """Makes the virtual environment and installs the package manager, whoever wrote `setup`."""
    after_setup: tuple[str, ...] = ()
    warm_up: str = ""
    """Runs once after set-up, with no network, to leave bytecode for the files that later commits keep."""
    sources_are_inputs: bool = False
    """Only set-up can compile this project, so it runs again when a source changes. Its output is kept."""
    inputs: tuple[str, ...] = ()
    """Patterns for the files that set-up depends on, from `/`. One without a slash matches in any folder."""
