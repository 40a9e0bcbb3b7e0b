"""Where things are in an installation's folder."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def settings(self) -> Path:
        return self.root / "patchroom.yaml"

    @property
    def database(self) -> Path:
        return self.root / "patchroom.db"

    @property
    def signing_key(self) -> Path:
        return self.root / "signing-key.pem"

    @property
    def log(self) -> Path:
        return self.root / "patchroom.log"

    @property
    def lock(self) -> Path:
        return self.root / "lock"

    @property
    def matrix(self) -> Path:
        """The bots' tokens and encryption stores."""
        return self.root / "matrix"

    @property
    def homeserver(self) -> Path:
        return self.root / "homeserver"

    @property
    def saved(self) -> Path:
        """Unmerged commits of teams that were torn down."""
        return self.root / "saved"

    @property
    def blueprints(self) -> Path:
        return self.root / "blueprints"

    @property
    def worker_key(self) -> Path:
        """What the bots and their Temporal workers know each other by."""
        return self.root / "worker.key"

    def workspace(self, team: int) -> Path:
        return self.root / "teams" / str(team)
