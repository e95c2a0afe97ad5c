"""The two MediaWiki calls that the look-up makes, on loopback, with CirrusSearch's rules for OR."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import log
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote, urlsplit

from halluspan.files.documents import html_text


def search(texts, query):
    """Titles, best first. A word is required unless OR stands beside it."""
    words = query.split()
    terms = {w: "OR" in words[max(n - 1, 0) : n + 2] for n, w in enumerate(words) if w != "OR"}
    holders = {term: {title for title, text in texts.items() if term in text} for term in terms}
    found = (
        set().union(*holders.values()).intersection(*(holders[t] for t, free in terms.items() if not free))
    )

    def score(title):
        held = (term for term in terms if title in holders[term])
        return sum(log(1 + len(texts) / len(holders[t])) * (1 + 2 * (t in title.lower())) for t in held)

    return sorted(sorted(found), key=score, reverse=True)


@contextmanager
def serve_wikipedia(pages, trouble=lambda number, params: None):
    """`pages` maps titles to HTML. Yield `.api`, for HALLUSPAN_WIKIPEDIA_API, and the `.requests` seen.
    `trouble` may answer a request instead, with `(status, headers, body)`."""
    texts = {title: f"{title} {html_text(markup)}".lower() for title, markup in pages.items()}
    requests = []

    def reply(params):
        if params["action"] == "parse":
            return {"parse": {"title": params["page"], "text": pages[params["page"]]}}
        if len(params["gsrsearch"]) > 300:
            return {"error": {"code": "request_too_long", "info": "Search request is too long."}}
        hits = [
            {"title": title, "index": n, "fullurl": f"https://wiki.invalid/wiki/{quote(title)}"}
            | ({"pageprops": {"disambiguation": ""}} if "(disambiguation)" in title else {})
            for n, title in enumerate(search(texts, params["gsrsearch"])[: int(params["gsrlimit"])], 1)
        ]
        # A generator lists pages in no useful order, and has no "query" when nothing is found.
        return {"batchcomplete": True} | ({"query": {"pages": hits[::-1]}} if hits else {})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            params = dict(parse_qsl(url.query))
            requests.append(SimpleNamespace(lang=url.path.split("/")[1], params=params, headers=self.headers))
            status, headers, body = trouble(len(requests), params) or (200, {}, json.dumps(reply(params)))
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(
                api=f"http://127.0.0.1:{server.server_port}/{{lang}}/api.php", requests=requests
            )
        finally:
            server.shutdown()
