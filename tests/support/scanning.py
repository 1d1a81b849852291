"""The other end of `shared_scanner/kingfisher_sdk.py`."""

import json
import socketserver
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_FIELDS = ("rule_id", "visible", "location", "secret", "is_base64_encoded")
_loading = threading.Lock()


@cache
def _scanner():
    import kingfisher_sdk

    folder = Path(sys.prefix, "test-cache/towpath/scanner")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return kingfisher_sdk.Scanner(kingfisher_sdk.Rules(cache_dir=folder))


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with _loading:
            scanner = _scanner()
        found = [{name: getattr(finding, name) for name in _FIELDS} for finding in scanner.scan(self.rfile.read())]
        self.wfile.write(json.dumps(found).encode())


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads, request_queue_size = True, 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # the engine may have been killed meanwhile
            super().handle_error(request, client_address)


@contextmanager
def shared_scanner():
    """Yields the variables that make Towpath use it."""
    with tempfile.TemporaryDirectory(prefix="scanner-") as folder, _Server(f"{folder}/line", _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield {"SHARED_SCANNER": f"{folder}/line", "PYTHONPATH": str(Path(__file__).with_name("shared_scanner"))}
        server.shutdown()
