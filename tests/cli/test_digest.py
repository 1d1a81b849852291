"""`digest`, `diff` and what they mask."""

import pytest
from support import fakes

BUILD = """case $T in
t07) echo x >$T.txt; echo x >elsewhere.txt;;
t19) seq 900 >$T.txt;;
t23) echo $N >$T.txt; [ $N = 3 ] || touch broken; [ $N != 3 ] || rm broken;;
stuck) result '{"outcome": "blocked", "reason": "Which port?"}'; exit;;
*) echo x >$T.txt;;
esac
result "{\\"summary\\": \\"Wrote $T.\\", \\"usage\\": {\\"output_tokens\\": 5, \\"cost_usd\\": 0.25}}"
"""


@pytest.mark.slow
def test_a_night_of_thirty_fits_two_screens_with_the_three_risky_ones_first(repo):
    repo.add_remote()
    notify = {"command": 'cat >"$OUT/notified"'}
    repo.configure(BUILD, check="[ ! -e broken ]", land="local", notify=notify)
    repo.add_many(30)
    ending = repo.run().stdout
    digest = repo.json("digest")
    first, rest = digest["tickets"][:3], digest["tickets"][3:]
    reasons = {each["id"]: " ".join(each["attention"]) for each in first}
    assert "outside its `writes`" in reasons["t07"] and "large" in reasons["t19"] and "3 tries" in reasons["t23"]
    assert len(rest) == 27 and all((e["added"], e["removed"], e["attention"]) == (1, 0, []) for e in rest)
    assert all(each["summary"] == f"Wrote {each['id']}." for each in digest["tickets"])
    assert digest["totals"]["usage"]["cost_usd"] == 8 and digest["to_do"][0]["command"] == "git push origin main"

    lines = repo.cli("digest", env={"COLUMNS": "80"}).stdout.splitlines()
    assert len(lines) <= 48 and max(map(len, lines)) <= 80
    assert [line.split()[1] for line in lines if line.startswith("!")] == list(reasons)
    for short_form in (ending, repo.read("notified")):
        assert "elsewhere.txt" in short_form and "towpath digest" in short_form

    repo.add("stuck")
    repo.run(expect=1)
    repo.cli("read", "t07")
    again = repo.json("digest")["tickets"]
    assert again[0]["id"] == "stuck" and [each["id"] for each in again if each["is_read"]] == ["t07"]
    assert [each["id"] for each in repo.json("digest", "--since", "0s")["tickets"]] == ["stuck"]
    assert "Write it like" in repo.cli("digest", "--since", "soon", expect=2).stderr


def test_a_diff_is_a_patch_that_git_can_apply(repo):
    repo.commit({"old.txt": "1\n2\n3\n4\n", "gone.txt": "x\n", "run": "x\n"})
    repo.configure("git mv old.txt new.txt; echo 5 >>new.txt; rm gone.txt; chmod +x run; printf a >a.txt")
    repo.add("a", writes=["*"])
    assert "has no change" in repo.cli("diff", "a").stderr
    repo.run()
    (repo.out / "patch").write_text(repo.cli("diff", "a").stdout)
    assert repo.sh('git checkout -q main^; git apply --index "$OUT/patch"; git diff --stat --cached main') == ""
    for shown in (repo.cli("diff", "a", "--stat").stdout, repo.cli("show", "a").stdout):
        assert "old.txt => new.txt" in shown and "4 files changed, +2 -1" in shown


def test_what_the_scanner_held_back_is_masked_everywhere_until_it_is_asked_for(repo):
    key, password = fakes.SECRETS["aws-id"][0](), "q8Zr4Lx0vT7mWk2p"
    repo.sh('openssl genpkey -algorithm ed25519 -out "$OUT/pem"')
    pem = repo.read("pem").splitlines()[1]
    build = f"""if [ $N = 1 ]; then
        echo {key} >a.txt; echo DB_PASSWORD={password} >prod.env; cp "$OUT/pem" id.pem
        cat a.txt id.pem; echo {password}
    else echo clean >a.txt; rm prod.env id.pem; fi
    result '{{"summary": "It had {password}."}}'"""
    repo.configure(build)
    repo.add("a", writes=["*"])
    shown = [repo.run(expect=1).stdout]
    for command in ("diff", "logs"):
        assert all(secret in repo.cli(command, "a", "--reveal").stdout for secret in (key, password, pem))
    shown += [repo.cli(*words, "--json").stdout for words in (["diff", "a"], ["logs", "a"], ["show", "a"], ["digest"])]
    assert repo.json("diff", "a")["masked"]
    repo.cli("reject", "a")
    repo.run()
    shown += [repo.git("log", "main"), repo.cli("diff", "a", "--since-rejection").stdout, repo.cli("logs", "a").stdout]
    assert "-[redacted]" in shown[-2]
    assert [text for text in shown if key in text or password in text or pem in text] == []
