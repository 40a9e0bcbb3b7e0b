"""A port for a server that is yet to start."""

import socket


def free_port() -> int:
    """A closed connection lingers on it, so for a minute nobody who asks for any port is given it."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])
