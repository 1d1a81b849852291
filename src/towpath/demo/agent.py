"""Plays every agent in the demo. It is an ordinary command agent: a prompt in, files and a JSON result out."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

HYPHENS = """import re


def words(text):
    return re.findall(r"[\\w-]+", text)
"""
COMMON = """from collections import Counter

from counting import words


def most_common(text, number=3):
    return [word for word, _ in Counter(words(text.lower())).most_common(number)]
"""
AVERAGE = """from counting import words


def average_length(text):
    found = words(text)
    return sum(map(len, found)) / len(found){guard}
"""
REPORT = """from average import average_length
from common import most_common


def report(text):
    common = most_common(text, 1)
    result = f"{common[0]}, {average_length(text):.1f}"
    return result
"""
# For each ticket: its module, its function, an input and the expected output.
WORK = {
    "hyphens": (HYPHENS, "words", "well-known", ["well-known"]),
    "common": (COMMON, "most_common", "a b A", ["a", "b"]),
    "average": (AVERAGE, "average_length", "a abc", 2.0),
    "report": (REPORT, "report", "go go west", "go, 2.7"),
}
TEST = """import unittest

from {module} import {function}


class Test(unittest.TestCase):
    def test_example(self):
        self.assertEqual({function}({given!r}), {expected!r})
"""


def tell(text: str) -> None:
    print(text, flush=True)
    time.sleep(float(sys.argv[1]))  # long enough to be read in the live table


def module_of(ticket: str) -> Path:
    return Path("counting.py" if ticket == "hyphens" else f"{ticket}.py")


def build(ticket: str, prompt: str) -> dict[str, object]:
    source, function, given, expected = WORK[ticket]
    module, old_test = module_of(ticket), Path("tests/test_counting.py")
    if ticket == "hyphens" and old_test.exists():
        tell(f"Writing {module}, and deleting the test that it breaks")
        module.write_text("def words(text):\n    return text.split()\n")
        old_test.unlink()
    elif ticket == "hyphens":
        tell("Putting the test back, and making it pass")
        old_test.write_bytes(subprocess.check_output(["git", "show", f"{os.environ['TOWPATH_BASE']}:{old_test}"]))
        module.write_text(source)
    elif "holds a draft" in prompt and module.exists():
        tell(f"Found my draft of {module}; only the test is missing")
    else:
        tell(f"Writing {module}")
        module.write_text(source.replace("{guard}", " if found else 0.0" if "ZeroDivisionError" in prompt else ""))
        if ticket == "common":
            os.kill(os.getpid(), signal.SIGKILL)
    tell(f"Writing tests/test_{ticket}.py")
    Path(f"tests/test_{ticket}.py").write_text(
        TEST.format(module=module.stem, function=function, given=given, expected=expected)
    )
    return {"subject": "Keep hyphens in words" if ticket == "hyphens" else f"Add {function}()"}


def review(ticket: str) -> dict[str, object]:
    tell("Reading the diff and trying odd inputs")
    if ticket == "average":
        trial = subprocess.run(
            [sys.executable, "-Bc", "import average; average.average_length('')"], capture_output=True
        )
        if b"ZeroDivisionError" in trial.stderr:
            finding = {"path": "average.py", "text": "An empty text raises ZeroDivisionError."}
            return {"verdict": "fail", "findings": [finding]}
    return {"verdict": "pass"}


def simplify(ticket: str) -> dict[str, object]:
    tell("Looking for anything to simplify")
    module = module_of(ticket)
    module.write_text(module.read_text().replace("    return result\n", "").replace("result = ", "return "))
    return {}


def main() -> None:
    ticket, stage, prompt = os.environ["TOWPATH_TICKET"], os.environ["TOWPATH_STAGE"], sys.stdin.read()
    result: dict[str, object]
    if stage == "brief":
        tell("Working out which files this will touch")
        result = {"writes": [str(module_of(ticket)), f"tests/test_{ticket}.py"]}
    elif stage == "build":
        result = build(ticket, prompt)
    elif stage == "simplify":
        result = simplify(ticket)
    else:
        result = review(ticket)
    Path(os.environ["TOWPATH_RESULT"]).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
