"""The figures in docs/secrets.md. Run from the root:

    PYTHONPATH=tests .venv/bin/python tests/scanning/measure.py [FOLDER]

False alarms are counted on the files under FOLDER, by default the installed packages, each taken as newly added.
"""

import sys
import sysconfig
import time
from collections import Counter
from pathlib import Path

from support import fakes

from towpath.model.settings import Limits
from towpath.scanning import scanner
from towpath.scanning.fallback import Fallback
from towpath.scanning.kingfisher import Kingfisher
from towpath.scanning.texts import texts

DRAWS = 100


def objections(path, data):
    return scanner.objections(path, scanner.read(path, texts(data)))


def detection():
    fakes.seed("measure")
    missed = Counter()
    for kind in fakes.SECRETS:
        for _ in range(DRAWS):
            missed[kind] += not objections("src/app.py", fakes.secret(kind)[1].encode())
    total = DRAWS * len(fakes.SECRETS)
    print(f"  secrets found: {total - missed.total()} of {total}; missed {dict(+missed)}")
    exports = [
        objections(f"data/export.{ending}", write(fakes.people(20, [field])).encode())
        for ending, write in fakes.EXPORTS.items()
        for field in ("full_name", "email", "phone", "card")
        for _ in range(10)
    ]
    print(f"  exports found: {sum(map(bool, exports))} of {len(exports)}")


def false_alarms(folder):
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".pyc"]
    files = [path for path in files if path.stat().st_size <= Limits().file_size]
    stopped, size, lines, began = 0, 0, 0, time.process_time()
    for path in files:
        data = path.read_bytes()
        size += len(data)
        lines += 0 if b"\0" in data else data.count(b"\n")
        if found := objections(str(path.relative_to(folder)), data):
            stopped += 1
            print(f"    {found[0]}, of {len(found)}")
    print(f"  stopped {stopped} of {len(files):,} files ({lines:,} lines, {size / 1e6:.0f} MB)", end="")
    print(f" in {time.process_time() - began:.0f} s of CPU")


if __name__ == "__main__":
    for chosen in (Kingfisher(), Fallback()):
        scanner._load = lambda chosen=chosen: chosen
        print(chosen.name)
        detection()
        false_alarms(Path(sys.argv[1] if sys.argv[1:] else sysconfig.get_path("purelib")))
