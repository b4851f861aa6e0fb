"""A link to a local server that can be cut in the middle of calls."""

import socket
import threading
import time
from contextlib import suppress


class Link:
    def __init__(self, server_port):
        self._server = ("127.0.0.1", server_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._losing_answers = False
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.lost_bytes = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """The worst cut: requests still arrive and are carried out, their answers are lost, and then the link drops."""
        self._losing_answers, before, deadline = True, self.lost_bytes, time.monotonic() + 5
        while self.lost_bytes == before and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(0.2)
        self._drop()
        self._losing_answers = False

    def close(self):
        self._sockets.append(self._listener)
        self._drop()
        self._listener.close()

    def _drop(self):
        while self._sockets:
            with suppress(OSError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._join, args=(client,), daemon=True).start()

    def _join(self, client):
        with suppress(OSError), client, socket.create_connection(self._server) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.append(end)
            answers = threading.Thread(target=self._carry, args=(server, client, True), daemon=True)
            answers.start()
            self._carry(client, server, False)
            answers.join()

    def _carry(self, source, target, is_answer):
        with suppress(OSError):
            while data := source.recv(65536):
                if is_answer and self._losing_answers:
                    self.lost_bytes += len(data)
                else:
                    target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
