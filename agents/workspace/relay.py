"""A command's only way to the network: an HTTP proxy that listens in the sandbox and connects outside."""

import asyncio
import os
import re
import socket
from base64 import b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import psutil

from agents.workspace.egress import Address, is_listed, refusal
from agents.workspace.ports import Ports
from agents.workspace.registries import default_indexes

MOST_CONNECTIONS = 256

_CONNECT_PATIENCE = 30
_PROXY_VARIABLES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"),
    *("npm_config_proxy", "npm_config_https_proxy"),
)
_HOP_HEADER = re.compile(rb"(?i)(proxy-[\w-]+|connection|host):")

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class _Refused(Exception):
    pass


class Relay:
    def __init__(self, indexes: Iterable[str], egress: Sequence[str]) -> None:
        """`indexes`: URLs that stay reachable wherever they are, since the owner chose them."""
        self.refused: dict[str, str] = {}
        self._indexes = _endpoints(indexes)
        self._egress = egress
        self._slots = asyncio.Semaphore(MOST_CONNECTIONS)

    def open(self, ports: Ports) -> dict[str, str]:
        """The variables that send a command's connections this way. Without a sandbox it needs no relay."""
        if not ports.sandboxed:
            return {name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY")}
        return dict.fromkeys(_PROXY_VARIABLES, ports.open(self._serve))

    def refusals(self) -> str:
        """Sentences, each with a leading space."""
        return "".join(f" It could not reach {host}: {why}." for host, why in self.refused.items())

    async def _serve(self, listener: socket.socket) -> None:
        async with asyncio.TaskGroup() as connections:
            while await self._slots.acquire():
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
                connections.create_task(self._carry(*await asyncio.open_connection(sock=client)))

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            far_reader, far_writer = await self._open(await reader.readuntil(b"\r\n\r\n"), writer)
            sending = asyncio.create_task(_pump(reader, far_writer))
            try:
                await _pump(far_reader, writer)
            finally:
                sending.cancel()
                far_writer.close()
        except _Refused as refused:
            writer.write(f"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n{refused}\n".encode())
        except (OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\n")
        finally:
            writer.close()
            self._slots.release()

    async def _open(self, head: bytes, client: asyncio.StreamWriter) -> _Streams:
        request, *headers = head.splitlines()[:-1]
        method, target, version = request.decode("ascii").split()
        tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if tunnel else target)
        host, port = _endpoint(url)
        proxy = _host_proxy(url)
        addresses = await self._allowed(host, port, may_be_unknown=proxy is not None)
        # Rebuilt, so that whoever reads it next cannot see another host in it than the one just checked.
        place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        headers = [line for line in headers if not _HOP_HEADER.match(line)]
        headers.append(f"Host: {place if tunnel else place.removesuffix(':80')}".encode())
        if not tunnel:
            headers.append(b"Connection: close")
        if proxy:
            far = await _connect([_endpoint(proxy)[0]], _endpoint(proxy)[1], tls=proxy.scheme == "https")
            path = place if tunnel else f"http://{place}{path}"
            if proxy.username:
                login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
                headers.append(b"Proxy-Authorization: Basic " + b64encode(login))
        else:
            # By address: a second look-up could answer differently.
            far = await _connect(map(str, addresses), port)
        if tunnel and not proxy:
            client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            far[1].write(b"\r\n".join([f"{method} {path} {version}".encode(), *headers, b"", b""]))
        return far

    async def _allowed(self, host: str, port: int, *, may_be_unknown: bool) -> list[Address]:
        if not is_listed(host, self._egress):
            raise self._refuse(host, "`egress` does not list it")
        # The host's proxy may well take these for its own machine, even where the resolver does not.
        addresses = await _resolve("localhost" if host.endswith(".localhost") else host, port)
        if not addresses and not may_be_unknown:
            raise self._refuse(host, "its name does not resolve")
        if (host, port) in self._indexes:
            return addresses
        own, named = _own_addresses(), host in map(str.lower, self._egress)
        why = next(filter(None, (refusal(address, own, named=named) for address in addresses)), None)
        if why and (host, port) not in _endpoints(await asyncio.to_thread(default_indexes)):
            raise self._refuse(host, why)
        return addresses

    def _refuse(self, host: str, why: str) -> _Refused:
        if len(self.refused) < 5:
            self.refused[host] = why
        return _Refused(f"Patchroom's relay refused {host}: {why}.")


def _endpoint(url: SplitResult) -> tuple[str, int]:
    if not re.fullmatch(r"[\w.:-]{1,253}", host := url.hostname or "", re.ASCII):
        raise ValueError(url)
    return host.rstrip("."), url.port or (443 if url.scheme == "https" else 80)


def _endpoints(urls: Iterable[str]) -> set[tuple[str, int]]:
    found = set()
    for url in urls:
        with suppress(ValueError):
            found.add(_endpoint(urlsplit(url)))
    return found


def _host_proxy(url: SplitResult) -> SplitResult | None:
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.netloc):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _own_addresses() -> set[Address]:
    listed = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    families = (socket.AF_INET, socket.AF_INET6)
    return {ip_address(entry.address.partition("%")[0]) for entry in listed if entry.family in families}


async def _resolve(host: str, port: int) -> list[Address]:
    with suppress(socket.gaierror):
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        return [ip_address(entry[4][0]) for entry in found]
    return []


async def _connect(hosts: Iterable[str], port: int, *, tls: bool = False) -> _Streams:
    for host in hosts:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(host, port, ssl=tls), _CONNECT_PATIENCE)
    raise ConnectionError


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()
