"""Hands each scan to the real Kingfisher in the test's own process.

Loading its rules takes about a second, which hundreds of runs would each pay. The demo, the tests of the gate and of
the release, and the benchmarks load it as users do.
"""

import json
import os
import socket
from types import SimpleNamespace

__version__ = "shared"


def Rules(cache_dir):
    return None


class Scanner:
    def __init__(self, rules):
        pass

    def scan(self, data):
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(os.environ["SHARED_SCANNER"])
            line.sendall(data)
            line.shutdown(socket.SHUT_WR)
            return [SimpleNamespace(**finding) for finding in json.load(line.makefile("rb"))]
