"""Opens a port on the sandbox's loopback, hands it to the relay outside, then becomes the command.

Usage: listen.py DESCRIPTOR PORT COMMAND...
"""

import os
import signal
import socket
import sys

if __name__ == "__main__":
    with (
        socket.socket(fileno=int(sys.argv[1])) as link,
        socket.create_server(("127.0.0.1", int(sys.argv[2])), backlog=512) as listener,
    ):
        socket.send_fds(link, [b"."], [listener.fileno()])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(sys.argv[3], sys.argv[3:])
