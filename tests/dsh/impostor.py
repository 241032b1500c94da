import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def impostor(daemon, body):
    """Stands in for the daemon and answers everything with `body`. Yields the headers of each request."""
    received = []

    class Answer(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.headers)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)

        do_GET = do_POST

    address = daemon.home / "daemon.json"
    real = address.read_bytes()
    with HTTPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        address.write_text(json.dumps(json.loads(real) | {"url": url}), "utf-8")
        try:
            yield received
        finally:
            address.write_bytes(real)
            server.shutdown()
