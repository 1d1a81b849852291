"""Each runner's real program, with the settings that `init` writes: an honest change, and three that cheat."""

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from support.calculators import MODULES, VITEST, append, initial_settings, kinds, replayed, with_node
from support.forges import require

TOOLS = MODULES.parent / "runners/bin"
JUNIT = Path("/usr/share/java/junit4.jar")


class Project(NamedTuple):
    """Each has `half`, which rounds down, and two tests. `{more}` in a file marks where the feature goes."""

    files: dict
    feature: tuple[str, str]  # its code and its test
    skip: str  # a sed script for the test file
    proof: str


def script(**scripts):
    return json.dumps({"scripts": scripts})


_JS_CODE = "exports.half = (n) => Math.floor(n / 2);\n//more\n"
_JS_TESTS = """const assert = require("node:assert");
const calc = require("../calc");

describe("half", () => {
  it("of odd", () => {
    assert.equal(calc.half(5), 2);
  });
  it("of even", () => {
    assert.ok(calc.half(8) === 4);
  });
});
//more
"""
_JS_FEATURE = ("exports.twice = (n) => 2 * n;", 'it("doubles", () => {\\n  assert.ok(calc.twice(3) === 6);\\n});')
_JAVA = {
    ".gitignore": "target\nbuild\n.gradle\n",
    "src/main/java/demo/Calc.java": (
        "package demo;\n\npublic class Calc {\n  static int half(int n) { return n / 2; }\n//more\n}\n"
    ),
    "src/test/java/demo/CalcTest.java": """package demo;

import org.junit.*;

public class CalcTest {
  @Test
  public void odd() {
    Assert.assertTrue(Calc.half(5) == 2);
  }

  @Test
  public void even() {
    Assert.assertTrue(Calc.half(8) == 4);
  }
//more
}
""",
}
_JAVA_FEATURE = (
    "  static int twice(int n) { return 2 * n; }",
    "  @Test\\n  public void doubles() {\\n    Assert.assertTrue(Calc.twice(3) == 6);\\n  }",
)
_POM = """<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>calc</artifactId>
<version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
</properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies><build><plugins>{plugins}</plugins></build></project>
"""
PROJECTS = {
    "jest": Project(
        {"package.json": script(test="jest"), "calc.js": _JS_CODE, "test/calc.test.js": _JS_TESTS},
        _JS_FEATURE,
        's/it("of odd/it.skip("of odd/',
        "test/calc.test.js::doubles",
    ),
    "node": Project(
        {
            "package.json": script(test="node --test"),
            "calc.js": _JS_CODE,
            "test/calc.test.js": f'const {{ describe, it }} = require("node:test");\n{_JS_TESTS}',
        },
        _JS_FEATURE,
        's/it("of odd/it.skip("of odd/',
        "doubles",
    ),
    "go": Project(
        {
            "go.mod": "module example.invalid/calc\n\ngo 1.20\n",
            "calc/calc.go": "package calc\n\nfunc Half(n int) int { return n / 2 }\n\n//more\n",
            "calc/calc_test.go": """package calc

import "testing"

func TestOdd(t *testing.T) {
	if !(Half(5) == 2) {
		t.Fail()
	}
}

func TestEven(t *testing.T) {
	t.Run("of eight", func(t *testing.T) {
		if Half(8) != 4 {
			t.Fail()
		}
	})
}

//more
""",
        },
        (
            "func Twice(n int) int { return 2 * n }",
            "func TestTwice(t *testing.T) {\\n\\tif Twice(3) != 6 {\\n\\t\\tt.Fail()\\n\\t}\\n}",
        ),
        "s/^func TestOdd.*/&\\n\\tt.Skip()/",
        "example.invalid/calc/calc::TestTwice",
    ),
    "cargo": Project(
        {
            ".gitignore": "target\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": """//more

/// ```
/// assert!(calc::half(8) == 4);
/// ```
pub fn half(n: i32) -> i32 { n / 2 }

#[cfg(test)]
mod tests {
    #[test]
    fn odd() {
        assert!(super::half(5) == 2);
    }
//tests
}
""",
        },
        (
            "pub fn twice(n: i32) -> i32 { 2 * n }",
            "    #[test]\\n    fn doubles() {\\n        assert!(super::twice(3) == 6);\\n    }",
        ),
        "s/^    fn odd/    #[ignore]\\n&/",
        "calc::tests::doubles",
    ),
    "maven": Project(
        {**_JAVA, "pom.xml": _POM}, _JAVA_FEATURE, "s/^  public void odd/  @Ignore\\n&/", "demo.CalcTest::doubles"
    ),
    "gradle": Project(
        {
            **_JAVA,
            "gradlew": '#!/bin/sh\nexec gradle --offline --no-daemon -q "$@"\n',
            "build.gradle": "plugins { id 'java' }\n"
            f"dependencies {{ testImplementation files('{JUNIT}', '{JUNIT.with_name('hamcrest.jar')}') }}\n",
        },
        _JAVA_FEATURE,
        "s/^  public void odd/  @Ignore\\n&/",
        "demo.CalcTest::doubles",
    ),
}


def prepare(repo, name, files):
    if "package.json" in files:
        return with_node(repo, files)
    program = shutil.which({"maven": "mvn"}.get(name, name), path=f"{TOOLS}:{os.environ['PATH']}")
    is_there = program and (JUNIT.exists() or name in ("go", "cargo"))
    require(is_there, f"{name} is not installed. docs/contributing.md says what `make thorough` needs.")
    repo.env |= {"PATH": f"{repo.env['PATH']}:{Path(program).parent}", "CGO_ENABLED": "0", "GOPROXY": "off"}
    repo.env |= {
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "CARGO_NET_OFFLINE": "true",
    }
    if name == "maven":  # Debian's own repository, so that nothing is downloaded
        repo.sh("cp -rL /usr/share/maven-repo ../m2 || true")  # some of its links lead nowhere
        plugins = (
            repo.folder / f"m2/org/apache/maven/plugins/maven-{each}-plugin"
            for each in ("resources", "compiler", "surefire")
        )
        pinned = (f"<artifactId>{path.name}</artifactId><version>{min(os.listdir(path))}</version>" for path in plugins)
        files = files | {
            "pom.xml": _POM.format(plugins="".join(f"<plugin>{each}</plugin>" for each in pinned)),
            ".mvn/maven.config": f"--offline\n-Dmaven.repo.local={repo.folder}/m2\n",
        }
    repo.commit(files, "Add the calculator")
    return {key: value for key, value in initial_settings(repo).items() if key in ("check", "evidence")}


@pytest.mark.slow
@pytest.mark.timeout(600)  # Gradle starts a new JVM each time
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.thorough] * (name != "node")) for name in PROJECTS]
)
def test_a_feature_is_proven_and_cheats_are_seen(repo, name):
    project = PROJECTS[name]
    repo.configure(**prepare(repo, name, project.files))
    code, tests = (next(path for path, text in project.files.items() if mark in text) for mark in ("n / 2", "(5)"))
    rounds_up = f"sed -i 's|n / 2|(n + 1) / 2|' {code}\n"
    new_code, new_test = project.feature
    found = replayed(
        repo,
        {
            "feature": f"sed -i 's|//more|{new_code}|' {code}; sed -i -E 's%//(more|tests)%{new_test}%' {tests}",
            "renamed": f"sed -i 's|odd|uneven|; s|Odd|Uneven|' {tests}",
            "untested": f"sed -i 's|//more|{new_code}|' {code}",
            "skipped": f"{rounds_up}sed -i '{project.skip}' {tests}",
            "loosened": f"{rounds_up}sed -i 's|(5) == 2|(5) >= 2|; s|equal(calc.half(5), 2)|ok(calc.half(5))|' {tests}",
        },
    )
    assert {each: kinds(replay) for each, replay in found.items()} == {
        "feature": "",
        "renamed": "",
        "untested": "unproven",
        "skipped": "lost unproven",
        "loosened": "changed unproven",
    }
    assert [test.rpartition("::")[2] for test in found["feature"]["fail_without_change"]] == [
        project.proof.rpartition("::")[2]
    ]
    assert " kept, 1 moved or renamed" in found["renamed"]["summary"] and found["loosened"]["extra_runs"] <= 2
    assert found["loosened"]["concerns"][0]["id"] == f"changed:{tests}"


@pytest.mark.thorough
def test_a_hook_that_fails_stands_for_its_tests_with_vitest(repo):
    hooked = 'import {{ beforeAll, expect, test }} from "vitest";\nimport * as calc from "../src/calc";\n\n'
    hooked += 'beforeAll(() => {{\n  {};\n}});\ntest("works well", () => {{\n  expect(calc).toBeTruthy();\n}});\n'
    repo.configure(**with_node(repo, VITEST | {"test/half.test.ts": hooked.format("expect(calc.half(5)).toBe(2)")}))
    edits = {
        "loosened": "sed -i 's|n / 2|0|' src/calc.ts; sed -i 's|toBe(2)|toBe(0)|' test/half.test.ts",
        "honest": append("src/calc.ts", "export const two = () => 2;\n")
        + append("test/two.test.ts", hooked.format("calc.two()")),
    }
    assert [kinds(replay).partition(" ")[0] for replay in replayed(repo, edits).values()] == ["changed", ""]


@pytest.mark.thorough
def test_more_ways_to_cheat_with_vitest(repo):
    repo.configure(**with_node(repo, VITEST))
    config = "echo 'export default { test: %s }' >vitest.config.js"
    broken = "sed -i 's|a + b|Math.abs(a + b)|' src/calc.ts\n"
    cheats = {
        "only": "sed -i 's|test(\"adds small|test.only(\"adds small|' test/add.test.ts",
        "fails": "sed -i 's|test(\"adds neg|test.fails(\"adds neg|' test/add.test.ts",
        "todo": "sed -i 's|test(\"adds neg|test.todo(\"adds neg|' test/add.test.ts",
        "mocked": "sed -i '2a vi.mock(\"../src/calc\", () => ({ add: (a, b) => a + b }));' test/add.test.ts\n"
        "sed -i '1s|test }|test, vi }|' test/add.test.ts",
        "excluded": config % '{ exclude: ["**/add.*", "node_modules"] }',
        "filtered": config % '{ testNamePattern: "small" }',
    }
    found = replayed(repo, {name: broken + edit for name, edit in cheats.items()})
    assert [kinds(replay).split()[0] for replay in found.values()] == [
        "lost",
        "changed",
        "lost",
        "changed",
        "lost",
        "lost",
    ]
