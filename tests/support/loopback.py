"""An HTTP server on loopback, in a thread, for as long as a `with` block lasts."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Loopback:
    """The handler finds this as `self.server.owner`."""

    def __init__(self, handler, path=""):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}{path}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # Tests kill and cancel their clients.
            super().handle()

    def log_message(self, *_):
        pass
