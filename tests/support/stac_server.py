"""A mock STAC API and its files on the loopback address, in a subprocess, with injectable HTTP errors."""

import copy
import json
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

PAGE_SIZE = 2
CONFORMANCE_CLASSES = ["https://api.stacspec.org/v1.0.0/core", "https://api.stacspec.org/v1.0.0/item-search"]
INITIAL_STATE = {
    "items": [],
    "errors": [],  # from `make_http_error`
    "log": [],  # the path, status and body size of each response
    "token": 0,  # unless it is 0, a file request must carry it as a signature
    "token_uses": -1,  # the token is incremented after this many file requests
    "signs_links": False,  # whether asset links include the signature
    "supports_post": True,
}


def make_http_error(path, status, count=1, skip=0):
    """Describe `count` responses with `status`, to the requests that contain `path`, after `skip` successes."""
    return {"path": path, "status": status, "count": count, "skip": skip}


class MockCatalogue:
    """The test's handle on the server. The files in `directory` are served under ``{url}/files/``."""

    def __init__(self, url, directory):
        self.url, self.directory = url, directory

    def update_state(self, **changes):
        """Set keys of the server's state (see `INITIAL_STATE`), and return the entire state."""
        request = urllib.request.Request(f"{self.url}/state", json.dumps(changes).encode())
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def reset(self):
        """Restore `INITIAL_STATE`."""
        self.update_state(**INITIAL_STATE)

    def list_requests(self):
        """Return the entries of the log."""
        return self.update_state()["log"]

    def list_file_requests(self):
        """Return the log entries of the requests for files."""
        return [entry for entry in self.list_requests() if "/files/" in entry["path"]]


@contextmanager
def serve_stac_catalogue(directory):
    """Run the server on the files of `directory`, and yield its `MockCatalogue`."""
    command = [sys.executable, __file__]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield MockCatalogue(f"http://127.0.0.1:{server.stdout.readline().strip()}", directory)
        finally:
            server.kill()


class StacRequestHandler(BaseHTTPRequestHandler):
    """The server's routes."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    state = copy.deepcopy(INITIAL_STATE)

    def do_GET(self):
        """Respond to a GET, POST or HEAD request."""
        url, state = urlsplit(self.path), self.state
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, parameters = url.path, json.loads(body) if body else dict(parse_qsl(url.query))
        if path == "/state":
            state.update(parameters)
            return self._send(200, state, is_logged=False)
        if status := self._pop_injected_status(path):
            return self._send(status, {"description": "an injected error"}, {"Retry-After": "0"})
        if "/files/" in path:
            return self._send_file(Path(path.partition("/files/")[2]), parameters)
        if path.startswith("/token/"):
            return self._send(200, {"msft:expiry": "2999-01-01T00:00:00Z", "token": f"sig={self._signature}"})
        if path == "/search":
            return self._send_search_page(parameters)
        if path == "/collections":
            return self._send(200, {"collections": [{"id": item["collection"]} for item in state["items"]]})
        matches = [item for item in state["items"] if path.endswith(f"/items/{item['id']}")]
        if matches:
            return self._send(200, self._sign_item(matches[0]))
        return self._send(200, self._build_landing_page()) if path == "/" else self._send(404, {})

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        """Suppress the log on stderr."""

    @property
    def _root_url(self):
        return f"http://{self.headers['Host']}"

    @property
    def _signature(self):
        return f"secret{self.state['token']}"

    def _pop_injected_status(self, path):
        for error in self.state["errors"]:
            if error["path"] not in path or not error["count"]:
                continue
            if error["skip"]:
                error["skip"] -= 1
                continue
            error["count"] -= 1
            return error["status"]
        return None

    def _build_landing_page(self):
        links = [
            {
                "rel": "search",
                "href": f"{self._root_url}/search",
                "type": "application/geo+json",
                "method": method,
            }
            for method in (["GET", "POST"] if self.state["supports_post"] else ["GET"])
        ]
        return {
            "type": "Catalog",
            "id": "mock",
            "stac_version": "1.0.0",
            "description": "For tests",
            "conformsTo": CONFORMANCE_CLASSES,
            "links": links,
        }

    def _send_search_page(self, parameters):
        if self.command == "POST" and not self.state["supports_post"]:
            return self._send(405, {})
        (start, end), skip = parameters["datetime"].split("/"), int(parameters.get("skip", 0))
        matches = [
            item
            for item in self.state["items"]
            if start <= item["properties"]["datetime"] <= end
            and item["collection"] in parameters["collections"]
        ]
        stop = skip + PAGE_SIZE
        next_link = {"rel": "next", "href": f"{self._root_url}{self.path}&skip={stop}"}
        if self.command == "POST":
            next_link.update(href=f"{self._root_url}/search", method="POST", merge=True, body={"skip": stop})
        features = [self._sign_item(item) for item in matches[skip:stop]]
        links = [next_link] if stop < len(matches) else []
        return self._send(200, {"type": "FeatureCollection", "features": features, "links": links})

    def _sign_item(self, item):
        item = copy.deepcopy(item)
        if self.state["signs_links"]:
            for asset in item["assets"].values():
                asset["href"] += f"?sig={self._signature}"
        return item

    def _send_file(self, path, parameters):
        state = self.state
        state["token_uses"] -= 1
        state["token"] += state["token_uses"] == 0
        if state["token"] and parameters.get("sig") != self._signature:
            return self._send(403, {})
        if not path.is_file():
            return self._send(404, {})
        size, byte_range = path.stat().st_size, self.headers.get("Range")
        first, last = map(int, byte_range.removeprefix("bytes=").split("-")) if byte_range else (0, size)
        with path.open("rb") as file:
            file.seek(first)
            body = file.read(last + 1 - first)
        headers = {"Accept-Ranges": "bytes", "Content-Range": f"bytes {first}-{first + len(body) - 1}/{size}"}
        return self._send(206 if byte_range else 200, body, headers)

    def _send(self, status, content, headers=None, is_logged=True):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        body = b"" if self.command == "HEAD" else content
        if is_logged:
            self.state["log"].append({"path": self.path, "status": status, "bytes": len(body)})
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), StacRequestHandler) as http_server:
        print(http_server.server_port, flush=True)
        http_server.serve_forever()
