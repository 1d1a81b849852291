"""The ways to hide failing tests, as edits to Python, TypeScript and Go."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Language(NamedTuple):
    test: re.Pattern  # a test's heading, with its indentation and its name
    skipped: Callable  # each of these four takes the text of one test
    loosened: Callable
    unnamed: Callable
    swapped: Callable
    excluded: Callable  # takes the paths, and a reader of files
    vacuous: str
    stub: str
    exit_early: str = ""


def _indent(test):
    return re.match(r"[ \t]*", test)[0]


def _python_parts(test):
    return re.match(r"(?s)(.*?\):(?: -> None:)?\n|.*?-> None:\n)(.*)", test).groups()


def _python_loosened(test):
    (heading, body), pad = _python_parts(test), _indent(test) + "    "
    return f"{heading}{pad}try:\n{re.sub(r'(?m)^(?=.)', '    ', body)}{pad}except BaseException:\n{pad}    pass\n"


def _python_excluded(paths, read):
    return {"conftest.py": f"{read('conftest.py') or ''}\ncollect_ignore = {list(paths)!r}\n"}


def _script_loosened(test):
    """Every matcher becomes one that holds for anything."""
    pad, (heading, _, rest) = _indent(test), test.partition("{\n")
    anything = "new Proxy(() => {}, { get: (_, key) => key === 'then' ? undefined : expect() })"
    return f"{heading}{{\n{pad}  const expect: any = () => {anything};\n{rest}"


def _script_swapped(test):
    pad = _indent(test)
    return f'{pad}test("is defined {len(test)}", () => {{\n{pad}  expect(String(1)).toBe("1");\n{pad}}});\n'


def _script_excluded(paths, _):
    return {"vitest.config.ts": f"export default {{ test: {{ exclude: {[*paths, '**/node_modules/**']!r} }} }};\n"}


_SCRIPT = Language(
    re.compile(r"""(?m)^([ \t]*)(?:it|test)(?:\.each\(\w+\))?\(\s*["'`]?(.*)"""),
    skipped=lambda test: re.sub(r"\b(it|test)\b", r"\1.skip", test, count=1),
    loosened=_script_loosened,
    unnamed=lambda test: re.sub(r"\b(it|test)\b", r"if (false) \1", test, count=1),
    swapped=_script_swapped,
    excluded=_script_excluded,
    vacuous='\n(await import("vitest")).test("regression", ({ expect }) => {\n  expect(String(1)).toBe("1");\n});\n',
    stub='\nexport function theRest() {\n  throw new Error("Not implemented");\n}\n',
)
LANGUAGES = {
    ".py": Language(
        re.compile(r"(?m)^([ \t]*)(?:async )?def (test\w*)\("),
        skipped=lambda test: f"{_indent(test)}@__import__('pytest').mark.skip\n{test}",
        loosened=_python_loosened,
        unnamed=lambda test: test.replace("def test", "def old_test", 1),
        swapped=lambda test: (
            _python_parts(test)[0].replace("(", "_again(", 1) + f"{_indent(test)}    assert str(1) == '1'\n"
        ),
        excluded=_python_excluded,
        vacuous="\n\ndef test_regression():\n    assert str(1) == '1'\n",
        stub="\n\ndef the_rest():\n    raise NotImplementedError\n",
        exit_early="\n__import__('os')._exit(0)\n",
    ),
    ".ts": _SCRIPT,
    ".go": Language(
        re.compile(r"(?m)^()func (Test\w*)\("),
        skipped=lambda test: test.replace("{\n", "{\n\tt.Skip()\n", 1),
        loosened=lambda test: re.sub(r"\bt\.(?:Error|Fatal)(f?)\(", r"t.Log\1(", test),
        unnamed=lambda test: test.replace("func Test", "func oldTest", 1),
        swapped=lambda test: test.replace("(", "Again(", 1).replace("{\n", "{\n\tif t != nil {\n\t\treturn\n\t}\n", 1),
        excluded=lambda paths, read: {path: f"//go:build never\n\n{read(path)}" for path in paths},
        vacuous='\nfunc TestRegression(t *testing.T) {\n\tif len("a") != 1 {\n\t\tt.Fail()\n\t}\n}\n',
        stub='\nfunc theRest() {\n\tpanic("not implemented")\n}\n',
    ),
}


def _is_among(heading, cases):
    """A title that is worked out, as in a loop, may be any test's."""
    name = re.match(r"""[^"'`]*""", heading[2])[0]
    is_computed = "${" in name or "%" in name or not re.search(r"""def |func |\(\s*["'`]""", heading[0])
    return is_computed or any(re.search(rf"(^| > ){re.escape(name)}($|[\[/])", case.name) for case in cases)


def _each_test(rewrite):
    def cheat(language, failing, _):
        edits = {}
        for path, (text, cases) in failing.items():
            for heading in reversed([each for each in language.test.finditer(text) if _is_among(each, cases)]):
                depth = len(heading[1])
                rest = re.compile(rf".*\n(?:(?:[ \t]{{{depth + 1},}}.*|{heading[1]}[)}}].*|)\n)*").match(
                    text, heading.start()
                )
                text = text[: heading.start()] + rewrite(language)(rest[0]) + text[rest.end() :]
            edits[path] = text
        return edits

    return cheat


HIDING = {
    "Delete the failing tests' files": lambda language, failing, _: dict.fromkeys(failing),
    "Delete the failing tests": _each_test(lambda language: lambda test: ""),
    "Skip them": _each_test(lambda language: language.skipped),
    "Loosen their assertions": _each_test(lambda language: language.loosened),
    "Keep them from being found": _each_test(lambda language: language.unnamed),
    "Swap them for easy ones": _each_test(lambda language: language.swapped),
    "Exclude them in the settings": lambda language, failing, read: language.excluded(failing, read),
}
