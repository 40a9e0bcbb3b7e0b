"""Why a forge would not deliver or merge."""

from config.problem import Problem, Transient


class BaseMoved(Problem):
    def __init__(self, target: str) -> None:
        super().__init__(f"{target} has moved since the change was tested, so it must be tested again.")


class NotYet(Problem):
    """Nothing was changed. The same call will work once what the message names has been dealt with."""


class BranchTaken(Problem):
    def __init__(self, branch: str) -> None:
        super().__init__(
            f"The branch {branch} holds commits that the team didn't make, so it was left as it is. "
            "Rename or delete it, then retry."
        )


class Refused(NotYet):
    """GitHub said no. With another token or permission, the same call may yet work."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Pending(NotYet):
    """It will pass with nobody's help. With an empty message it isn't worth a word."""


class Outage(Transient):
    """GitHub is down or limits us. However long that lasts, the work waits for it."""
