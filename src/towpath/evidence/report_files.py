"""Reads a file of test results: JUnit XML, jest's JSON, or the events of `go test -json`."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import msgspec

from towpath.evidence.runner_output import GoEvents
from towpath.model.evidence import Case, CaseOutcome

_TIMED_OUT = re.compile(
    r"^(?:\w+: )?(?:Timeout [(>]|(?:test|hook) timed out)|Exceeded timeout of|timed out after", re.I
)
_NODES_CLASS = "test"  # node gives every case this class, and nests its suites


class Reading(NamedTuple):
    """Of a report that has a `problem`, only the failures are believed."""

    cases: list[Case]
    problem: str = ""


class _JestCase(msgspec.Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class _JestFile(msgspec.Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_JestCase]


class _JestReport(msgspec.Struct, rename="camel"):
    test_results: list[_JestFile]


def read(data: bytes) -> Reading:
    cases, data = list[Case](), data.lstrip()
    try:
        cases.extend(_json(data) if data.startswith(b"{") else _junit(data))
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        return Reading([case for case in cases if case.has_failed], f"is cut short, or is not JUnit XML ({error})")
    return Reading(cases)


def _failure(message: str) -> CaseOutcome:
    return "timeout" if _TIMED_OUT.search(message[:200]) else "failed"


def _junit(data: bytes) -> Iterator[Case]:
    """Read as a stream, so that a report which is cut short still gives the failures before the cut."""
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(["start", "end"])
    suites: list[str] = []
    for start in range(0, len(data), 1 << 16):
        parser.feed(data[start : start + (1 << 16)])
        for event, element in parser.read_events():  # type: ignore[misc]
            assert isinstance(element, ElementTree.Element)
            tag = element.tag.rpartition("}")[2]
            if tag == "testsuite":
                suites = [*suites, element.get("name", "")] if event == "start" else suites[:-1]
            elif tag == "testcase" and event == "end":
                yield _junit_case(element, suites)
                element.clear()
    parser.close()


def _junit_case(element: ElementTree.Element, suites: list[str]) -> Case:
    inside = {child.tag.rpartition("}")[2]: child for child in element}
    fault = inside.get("failure", inside.get("error"))
    outcome: CaseOutcome = "passed" if fault is None else _failure(fault.get("message", ""))
    if "skipped" in inside and "error" not in inside:  # node's `todo` has a failure too, which is none
        outcome = "skipped"
    suite, name = element.get("classname", suites[-1] if suites else ""), element.get("name", "")
    if suite == _NODES_CLASS:
        return Case(element.get("file", ""), " > ".join((*suites, name)), outcome)
    return Case(suite, name, outcome)


def _json(data: bytes) -> Iterator[Case]:
    events = GoEvents()
    if events.hear(data.partition(b"\n")[0].decode("utf-8", "replace")) is not None:
        for line in data.decode("utf-8", "replace").split("\n")[1:]:
            events.hear(line)
        yield from events.cases
        return
    for file in msgspec.json.decode(data, type=_JestReport).test_results:
        for case in file.assertion_results:
            outcome: CaseOutcome = "passed" if case.status == "passed" else "skipped"
            if case.status == "failed":
                outcome = _failure("".join(case.failure_messages or ()))
            yield Case(file.name, " > ".join((*case.ancestor_titles, case.title)), outcome)
        if file.status == "failed" and all(case.status != "failed" for case in file.assertion_results):
            yield Case(file.name, "(the file itself)", "failed")
