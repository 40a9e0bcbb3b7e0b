"""How to set up and test a repository: what a person said, completed by what its files say."""

from config.build import Build


class Recipe(Build):
    """An empty `gate` means that none was found; an empty `setup` or `compile`, that none is needed."""

    detected: dict[str, str] = {}
    """For each key that was detected, the file that gave it away."""
    autofixers: tuple[str, ...] = ()
    before_setup: tuple[str, ...] = ()
    """Makes the virtual environment and installs the package manager, whoever wrote `setup`."""
    after_setup: tuple[str, ...] = ()
    warm_up: tuple[str, ...] = ()
    """Runs once after set-up, with no network, to leave bytecode and `build_caches`. It may fail."""
    build_caches: tuple[str, ...] = ()
    """Folders under `tree/` or `home/` that each tree gets a copy of: their tools know what is stale."""
    sources_are_inputs: bool = False
    """Only set-up can compile this project, so it runs again when a source changes. Its output is kept."""
    inputs: tuple[str, ...] = ()
    """Patterns for the files that set-up depends on, from `/`. One without a slash matches in any folder."""
