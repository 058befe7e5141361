"""A CONNECT proxy to one loopback port, which can cut its connections or intercept TLS."""

import contextlib
import selectors
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port, intercept_with=None):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.port, self.intercept_with = port, intercept_with
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._allowance, self._lock = None, threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def cut_after(self, size):
        """Cut whichever connection carries the byte that many from now."""
        with self._lock:
            self._allowance = size

    @property
    def has_cut(self):
        return self._allowance is None

    def allowed(self, size):
        with self._lock:
            if self._allowance is None:
                return size
            passed = min(size, self._allowance)
            self._allowance = None if passed < size else self._allowance - size
            return passed


class _Tunnel(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            while self.rfile.readline().strip():
                pass
            with socket.create_connection(("127.0.0.1", self.server.port)) as upstream:
                upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                if context := self.server.intercept_with:
                    context.wrap_socket(self.connection, server_side=True).close()
                else:
                    self._pump(self.connection, upstream)

    def _pump(self, *ends):
        with selectors.DefaultSelector() as selector:
            for source, sink in (ends, ends[::-1]):
                selector.register(source, selectors.EVENT_READ, sink)
            while True:
                for key, _ in selector.select():
                    data = key.fileobj.recv(65536)
                    passed = self.server.allowed(len(data))
                    key.data.sendall(data[:passed])
                    if not data or passed < len(data):
                        return
