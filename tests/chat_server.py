"""An OpenAI-compatible server on loopback, whose replies a test chooses."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def serve_chat(respond):
    """Yield `.url` and the `.requests` seen. `respond(number, body)` returns the model's text,
    or `(status, headers, raw body)`, or None to drop the connection."""
    requests, lock = [], threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with lock:
                number = len(requests)
                requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            reply = respond(number, body)
            if reply is None:
                return
            if isinstance(reply, str):
                reply = (
                    200,
                    {},
                    json.dumps({"choices": [{"message": {"role": "assistant", "content": reply}}]}),
                )
            status, headers, text = reply
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(text.encode())}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/v1", requests=requests)
        finally:
            server.shutdown()
