"""Temporal's own development server on loopback, and `patchroom worker` processes."""

import os
import secrets
import subprocess

import pytest
import yaml

from bot.demo.ports import free_port
from tests.support.patchroom import PATCHROOM


class TemporalServer:
    def __init__(self, port=None):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        command = ["temporal", "server", "start-dev", "--headless", "--disable-config-file"]
        command += ["--disable-config-env", "--ip", "127.0.0.1", "--port", str(self.port)]
        command += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        # Priorities hold only within a partition.
        for side in ("Read", "Write"):
            command += ["--dynamic-config-value", f"matching.numTaskqueue{side}Partitions=1"]
        env = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.process.stdout.readline(), "temporal did not start"
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def jobs(self, **changes):
        """The `jobs` section for a set of bots and workers that no other test has."""
        own = {"queue": f"q{secrets.token_hex(4)}", "listen": f"127.0.0.1:{free_port()}"}
        return {"temporal": self.address, "key": secrets.token_hex(16), **own, **changes}


class Worker:
    """`patchroom worker`, in a home that holds only its settings."""

    def __init__(self, home, jobs, *arguments):
        self.home = home
        home.mkdir(parents=True)
        (home / "patchroom.yaml").write_text(yaml.safe_dump({"jobs": jobs}))
        self._command = [PATCHROOM, "worker", "--home", home, *arguments]

    def __enter__(self):
        env = {k: v for k, v in os.environ.items() if not k.startswith("PATCHROOM_")}
        with (self.home / "stderr").open("w") as errors:
            self.process = subprocess.Popen(self._command, env=env, stdout=subprocess.PIPE, stderr=errors)
        self.pid = self.process.pid
        return self

    def __exit__(self, *_):
        self.kill()
        self.process.stdout.close()

    def ready(self):
        assert self.process.stdout.readline().startswith(b"ready"), (self.home / "stderr").read_text()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return (self.home / "patchroom.log").read_text()


@pytest.fixture(scope="session")
def temporal():
    with TemporalServer() as server:
        yield server
