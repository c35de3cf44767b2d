"""A model hub on loopback."""

import hashlib
import http.server
import json
import threading
from collections import Counter
from contextlib import contextmanager, suppress

REVISION = "0123456789" * 4


class Hub(http.server.ThreadingHTTPServer):
    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repositories = {}
        self.requests = 0
        self.downloads = Counter()
        self.stalled_file = None
        """Its download stops half way, until `go_on` is set."""
        self.go_on = threading.Event()
        self.environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(cache),
            "HF_HUB_CACHE": str(cache / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_TOKEN": "",
        }

    def publish(self, name, files):
        self.repositories[name] = {
            file: (content, hashlib.sha256(content).hexdigest()) for file, content in files.items()
        }


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests += 1
        path = self.path.partition("?")[0].removeprefix("/api/models").removeprefix("/")
        name, _, file = path.partition(f"/resolve/{REVISION}/")
        if name not in hub.repositories:
            self.send_error(404)
        elif file:
            self._send(*hub.repositories[name][file], file=file)
        else:
            siblings = [{"rfilename": file} for file in hub.repositories[name]]
            listing = {"id": name, "sha": REVISION, "siblings": siblings, "tags": ["license:cc-by-nc-4.0"]}
            self._send(json.dumps(listing).encode())

    do_HEAD = do_GET  # noqa: N815

    def _send(self, content, etag="", file=None):
        self.send_response(200)
        for header in {"Content-Length": len(content), "ETag": etag, "X-Repo-Commit": REVISION}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.server.downloads.update([file] if file else [])
            half = len(content) // 2
            with suppress(ConnectionError):
                self.wfile.write(content[:half])
                if file and file == self.server.stalled_file:
                    self.server.go_on.wait()
                self.wfile.write(content[half:])

    def log_message(self, *_):
        pass


@contextmanager
def mock_hub(cache):
    """`cache` stands for Hugging Face's shared one."""
    with Hub(cache) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        try:
            yield hub
        finally:
            hub.go_on.set()
            hub.shutdown()
