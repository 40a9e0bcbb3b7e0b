"""Runs in the project's own Python, which may be old and has none of Patchroom's dependencies."""

import os

PROBES = os.environ.get("PATCHROOM_PROBES", "")
TREE = os.environ.get("PATCHROOM_TREE", "")
