"""The connection between a worker and the bots: mutual TLS, from nothing but the key that they share."""

import asyncio
import os
import secrets
import socket
import ssl
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from typing import IO, Any, Self

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from agents.jobs.wire import LONGEST_LINE, Wire
from config.address import host_and_port
from config.home import Home
from config.jobs import SHORTEST_KEY, JobSettings
from config.private_file import write_private
from config.problem import Problem

VERSION = version("patchroom")

_CHUNK = 2**18
_CONNECT_SECONDS = 10
# The kernel then ends a connection whose other end has vanished, within about a minute.
_KEEP_ALIVE = {socket.TCP_KEEPIDLE: 20, socket.TCP_KEEPINTVL: 10, socket.TCP_USER_TIMEOUT: 60_000}


class Broken(Exception):
    """The connection could not be made, or has ended."""


class Unwanted(Exception):
    """The bots said to stop."""


class Unfit(Problem):
    """This worker cannot do the job, though another may."""


def shared_key(home: Home, settings: JobSettings, *, make: bool = False) -> str:
    if settings.key:
        return settings.key.get_secret_value().strip()
    if not home.worker_key.exists():
        if not make:
            raise Problem(
                f"A worker needs the bots' key. Copy {home.worker_key.name} from their home to {home.root}, "
                "or set `jobs.key` on both sides."
            )
        write_private(home.worker_key, secrets.token_urlsafe(32) + "\n")
    key = home.worker_key.read_text(encoding="utf-8-sig").strip()
    if len(key) < SHORTEST_KEY:
        raise Problem(
            f"{home.worker_key} is too short for a key, which has {SHORTEST_KEY} characters or more."
        )
    return key


def tls_context(key: str, *, server: bool) -> ssl.SSLContext:
    """Both sides derive the same certificate, and trust no other."""
    seed = Scrypt(salt=b"patchroom workers", length=32, n=2**14, r=8, p=1).derive(key.encode())
    private = Ed25519PrivateKey.from_private_bytes(seed)
    name = x509.Name.from_rfc4514_string("CN=Patchroom")
    lifetime = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, private.public_key(), 1, *lifetime)
    certificate = builder.sign(private, None).public_bytes(Encoding.PEM)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cadata=certificate.decode())
    # `ssl` reads a private key only from a file.
    with os.fdopen(os.memfd_create("identity"), "wb", buffering=0) as file:
        file.write(certificate + private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


class Link(Wire):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(reader, writer)
        self._lines = self.lines()
        end = writer.get_extra_info("socket")
        with suppress(OSError):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option, value in _KEEP_ALIVE.items():
                end.setsockopt(socket.IPPROTO_TCP, option, value)

    @classmethod
    async def to(cls, address: str, context: ssl.SSLContext) -> Self:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                ends = await asyncio.open_connection(*host_and_port(address), ssl=context, limit=LONGEST_LINE)
        except ssl.SSLCertVerificationError:
            raise Broken("they hold another key. Give both sides the same `jobs.key`") from None
        except OSError:
            raise Broken("nothing answers. Check `jobs.bots` there, and `jobs.listen` here") from None
        return cls(*ends)

    async def receive(self) -> dict[str, Any]:
        message = await anext(self._lines, None)
        if message is None:
            raise Broken("the connection ended")
        if "cancel" in message:
            raise Unwanted
        return message

    async def send_file(self, file: IO[bytes]) -> None:
        offset = 0
        while chunk := await asyncio.to_thread(os.pread, file.fileno(), _CHUNK, offset):
            offset += len(chunk)
            self.send(chunk=b64encode(chunk).decode())
            try:
                await self._writer.drain()
            except OSError:
                raise Broken("the connection ended") from None
        self.send(chunk="")

    async def receive_file(self, file: IO[bytes], most: float = float("inf")) -> None:
        while chunk := (await self.receive())["chunk"]:
            await asyncio.to_thread(file.write, b64decode(chunk))
            if file.tell() > most:
                raise Problem(
                    f"The job's commits are over {most / 2**30:g} GB. Keep large files out of them."
                )
        file.seek(0)

    async def hang_up(self) -> None:
        """Gives what has been sent a moment to leave."""
        self.close()
        with suppress(OSError):
            await asyncio.wait_for(self._writer.wait_closed(), 1)
