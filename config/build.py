"""How a repository is set up and tested, as far as a person has said."""

from typing import Annotated

from pydantic import ByteSize, Field, StringConstraints

from config.units import Seconds, Size
from config.value import Value

NO_SETUP = "none"

VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Service(Value):
    command: str = Field(min_length=1, description="Runs the server in the foreground.")
    ready: str = Field(min_length=1, description="Exits with 0 once the server answers.")


class Build(Value):
    gate: str = Field("", description="The command that must pass. Empty: detected.")
    setup: str = Field("", description="Installs what the gate needs. Empty: detected. `none`: nothing.")
    compile: str = Field(
        "", description="Rebuilds compiled output before each gate run. Empty: detected. `none`: nothing."
    )
    env: dict[VariableName, str] = Field({}, description="Variables for set-up, services and the gate.")
    services: dict[str, Service] = Field({}, description="Servers that start fresh for each gate run.")
    egress: tuple[str, ...] = Field(
        (), description="The hosts that set-up may reach. Empty: any public host."
    )
    credentials: tuple[VariableName, ...] = Field(
        (), description="Names from `registry_credentials` that set-up, and only set-up, receives."
    )
    timeout: Seconds = Field(1800, description="The longest that one command may run.")
    memory: Size = Field(ByteSize(8 * 10**9), description="The most memory that one command may hold.")
    processes: int = Field(2048, gt=0, description="The most processes that one command may have.")
    disk: Size = Field(ByteSize(20 * 10**9), description="The most that one command may write to disk.")
    output: Size = Field(ByteSize(100 * 10**6), description="The most that one command may print.")
