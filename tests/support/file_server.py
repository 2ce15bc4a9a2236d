"""An HTTP file server on the loopback address. It runs in a subprocess, as GDAL may hold the GIL while it waits."""

import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@contextmanager
def serve_directory(directory):
    """Serve the files of `directory`, and yield the server's URL."""
    command = [sys.executable, __file__]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{server.stdout.readline().strip()}"
        finally:
            server.kill()


class RangeRequestHandler(BaseHTTPRequestHandler):
    """A handler that serves the working directory's files by name, with support for byte ranges."""

    def do_GET(self):
        """Respond to a GET or HEAD request."""
        path = Path(Path(self.path.partition("?")[0]).name)
        if not path.is_file():
            self.send_error(404)
            return
        content, byte_range = path.read_bytes(), self.headers.get("Range")
        first, last = (
            map(int, byte_range.removeprefix("bytes=").split("-")) if byte_range else (0, len(content))
        )
        body = content[first : last + 1]
        self.send_response(206 if byte_range else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(content)}")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        """Suppress the log on stderr."""


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), RangeRequestHandler) as http_server:
        print(http_server.server_port, flush=True)
        http_server.serve_forever()
