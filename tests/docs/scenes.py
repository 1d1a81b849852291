"""The repositories in which the manual's examples run. Each page's function sets one up.

It may return what is to happen after certain commands, where the page leaves a step to the reader.
"""

import json
from pathlib import Path

from support import fakes
from support.backlogs import write

from towpath import demo

PROJECT = Path(demo.__file__).parent / "project"
CI = {"on": "push", "jobs": {"test": {"steps": [{"run": "pip install -e . pytest"}, {"run": "pytest"}]}}}
BUILDER = r"""
add() {  # a module, its function's body, an input and the expected result
  printf 'def %s(text):\n    return %s\n' "$1" "$2" >$1.py
  printf 'import unittest\n\nfrom %s import %s\n\n\nclass Test(unittest.TestCase):\n' $1 $1 >tests/test_$1.py
  printf '    def test_%s(self):\n        self.assertEqual(%s("%s"), "%s")\n' $1 $1 "$3" "$4" >>tests/test_$1.py
}
cost='"usage": {"input_tokens": 41000, "output_tokens": 2300, "cost_usd": 0.31}'
case $T in
slug)
  add slug '"-".join(text.lower().split())' "A B" a-b
  idea='"follow_ups": [{"title": "Drop accents in slugs"}]'
  result "{\"subject\": \"Add slug()\", \"summary\": \"It joins words with dashes.\", $idea, $cost}";;
shout) add shout 'text.upper()' a A; result "{\"subject\": \"Add shout()\", $cost}";;
hyphens)
  sed -i 's/r"\\w+"/r"[\\w-]+"/' counting.py; sed -i 's/\["well", "known"\]/["well-known"]/' tests/test_counting.py
  result "{\"subject\": \"Keep hyphens in words\", \"summary\": \"A hyphen no longer ends a word.\", $cost}";;
emoji) result "{\"outcome\": \"no_change\", \"reason\": \"No. Only letters and digits count.\", $cost}";;
deploy) cp "$OUT/key" deploy.env;;
link) ln -s /srv/data data;;
*) exit 1;;
esac
"""
REVIEWER = """
why="The ticket asks for that."
result "$(python3 -c 'import json, sys; ids = [each["id"] for each in json.load(open(sys.argv[1]))]
print(json.dumps({"verdict": "pass", "accepted": [{"id": id, "why": sys.argv[2]} for id in ids]}))
' "$TOWPATH_CONCERNS" "$why")"
"""
TITLES = {
    "slug": "Turn a title into a slug",
    "hyphens": "Count a hyphenated word as one",
    "emoji": "Does an emoji count as a word?",
    "shout": "Add a function that shouts",
    "deploy": "Add the settings for deploying",
    "link": "Read the sample data",
}
TODO = "## Search\n- [ ] Index the notes\n- [ ] Rank the results\n## Export\n- [x] To HTML\n- [ ] To PDF\n"


def project(repo):
    files = {str(path.relative_to(PROJECT).with_suffix("")): path.read_text() for path in PROJECT.rglob("*.txt")}
    files["tests/test_counting.py"] += (
        '\n    def test_hyphen(self):\n        self.assertEqual(words("well-known"), ["well", "known"])\n'
    )
    more = {".gitignore": "__pycache__/\n", "pyproject.toml": '[project]\nname = "words"\n'}
    repo.commit({**files, **more, ".github/workflows/ci.yml": json.dumps(CI)}, "Count words")
    repo.add_remote()
    repo.git("config", "core.excludesFile", repo.script("ignored", "towpath.toml\n"))


def employ(repo, **settings):
    """Scripts under the real programs' names."""
    script = f"case $STAGE in build) {BUILDER};; *) {REVIEWER};; esac"
    agents = {name: {**repo.agent(script, name), "vendor": name} for name in ("claude", "codex")}
    stages = ["claim", "build", "code-review", "arm", "merge"]
    stage = {"build": {"agent": "claude"}, "arm": {"agent": "codex"}, **settings.pop("stage", {})}
    repo.configure(agents=agents, stages=stages, stage=stage, **{"check": "python3 -B check.py", "slots": 1} | settings)


def night(repo, *names, **settings):
    project(repo)
    employ(repo, **settings)
    for name in names:
        files = ["counting.py", "tests/test_counting.py"] if name == "hyphens" else [f"{name}.py", "tests"]
        repo.cli("add", TITLES[name], "--id", name, *(f"--writes={file}" for file in files))
    repo.run(expect=None)


def init(repo):
    project(repo)
    (repo.folder / "bin").mkdir()
    for name in ("claude", "codex"):  # `init` only looks for them
        repo.script(f"bin/{name}", "#!/bin/sh\nexit 1\n")
    repo.env["PATH"] = f"{repo.folder}/bin:{repo.env['PATH']}"


def guide(repo):
    init(repo)
    return {"towpath init": lambda: employ(repo)}


def tickets(repo):
    project(repo)
    employ(repo, slots=4)


def backlogs(repo):
    write(repo.root, {"TODO.md": TODO})


def running(repo):
    night(repo, "slug", "emoji")
    repo.cli("add", TITLES["shout"], "--id", "shout")


def morning(repo):
    night(repo, "slug", "hyphens", "emoji")


def evidence(repo):
    night(repo, "hyphens")


def stages(repo):
    night(repo, "shout", stage={"code-review": {"min_lines": 40}})


def done(repo):
    night(repo, "shout")


def waiting(repo):
    night(repo, "shout")
    repo.commit({"preview-status": "#!/bin/sh\n"})


def convergence(repo):
    project(repo)
    repo.sh("git switch -qc fix-x; git commit -q --allow-empty -m X; echo 1 >x; git add x; git commit -qm X")
    repo.sh("git switch -q main; echo A note. >notes.md")


checkpoints = convergence


def recovery(repo):
    tickets(repo)
    repo.cli("add", TITLES["slug"], "--id", "slug")
    repo.sh("rm .git/towpath/state.db*")


def secrets(repo):
    (repo.out / "key").write_text(f"AWS_ACCESS_KEY_ID={fakes.SECRETS['aws-id'][0]()}\n")
    night(repo, "deploy")


def what_lands(repo):
    night(repo, "link")


def hooks(repo):
    repo.script(
        "repo/.git/hooks/commit-msg",
        '#!/bin/sh\ngrep -q "^Add" "$1" || exit 0\necho "Begin the subject with feat: or fix:."\nexit 1\n',
    )
    night(repo, "shout")
