"""What counts as a secret, under both scanners."""

import base64
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import fakes

from towpath.scanning import outgoing, scanner
from towpath.scanning.texts import texts

ROOT = Path(__file__).parents[2]
# Each is filled in with a drawn value.
NAMED = {
    ".env.production": "DB_PASSWORD={}",
    "deploy.sh": "export SERVICE_TOKEN={}",
    "compose.yml": "    POSTGRES_PASSWORD: {}",
    "a.go": 'apiKey := "{}"',
    "a.rs": 'const CLIENT_SECRET: &str = "{}";',
    "a.ts": "const authToken: string = `{}`;",
    "a.php": "'password' => '{}',",
    "a.py": 'os.environ["API_KEY"] = "{}"',
    "b.py": 'os.environ.get("SECRET_KEY", "{}")',
    "a.xml": "<password>{}</password>",
    "a.cs": '"Server=db;User Id=app;Password={};"',
    "a.sql": "CREATE USER app IDENTIFIED BY '{}';",
    "a.log": '{{\\"access_token\\": \\"{}\\"}}',
    "fetch.sh": "curl -s -u deploy:{} https://ci.internal.corp",
    "tests/test_a.py": 'password = "{}"',
    "docs/a.md": 'api_key = "{}"',
}
HARMLESS = """
password = os.environ["DB_PASSWORD"]
password = request.form.password1
password = self._password2
token = generate_token_v2(user)
token = sha256HmacSignatureV4
PASSWORD = "changeme123"
password: "${DB_PASSWORD_2}"
password: "{{ vault_password_1 }}"
api_key = "your-api-key-goes-here-123"
api_key = "<API_KEY_FROM_THE_CONSOLE>"
api_key = "0123456789abcdef0123456789abcdef"
token = "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
token = "punctuation.definition.string.begin"
secret = "projects/p1/secrets/db/versions/2"
password_label = "Passwort2 eingeben"
"password": "Contraseña",
password = "$2b$12$KIXQJ9mZ8pLw3vN7rT5yUeH1aB4cD6eF8gH0iJ2kL4mN6oP8qR0sT"
next_page_token = "Zk3Jq8Lw2Xv9Tb7Rm4Hd"
"js-token": "^4.0.0-beta.12"
url = "postgres://postgres:postgres@localhost:5432/app"
url = "redis://user:pass1234@cache:6379"
url = f"https://{user}:{password2}@host.org/"
headers = {"Authorization": "Bearer YOUR_ACCESS_TOKEN_HERE_1"}
if text.startswith("-----BEGIN RSA PRIVATE KEY-----"):
    body = text.removeprefix("-----BEGIN RSA PRIVATE KEY-----").strip()  # what is left is only the base64 part
    body = body.removesuffix("-----END RSA PRIVATE KEY-----")
names = ["CMBufferQueueTriggerToken", "sfntCMapEncoding"]
commit = "9fceb02d0ae598e95dc970b74767f19372d61af8"
"""


def test_every_kind_is_found_and_can_be_redacted(either_scanner):
    for kind in fakes.SECRETS:
        value, line = fakes.secret(kind)
        text = f"before\n{line}\nafter"
        assert {hit.line for hit in scanner.scan("src/app.py", text)} == {2}, kind
        redacted = outgoing.redact(text)
        assert value[-40:][8:16] not in redacted and value[-100:][8:16] not in redacted, kind
        assert redacted.startswith("before\n") and redacted.endswith("\nafter") and "[redacted]" in redacted


def test_a_named_value_is_found_in_each_language():
    for path, line in NAMED.items():
        value = fakes.password()
        assert [hit.value for hit in scanner.scan(path, line.format(value))] == [value], path


def test_a_password_that_a_person_chose_counts_in_code_and_not_in_tests():
    line = 'password = "{}"'.format("Winter" + "2031!")
    assert [hit.what for hit in scanner.scan("app/settings.py", line)] == ["a password"]
    assert scanner.scan("tests/test_login.py", line) == scanner.scan("README.md", line) == []


def test_basic_authorization_is_judged_by_what_it_encodes():
    def hits(pair):
        return len(scanner.scan("tests/test_a.py", f"Authorization: Basic {base64.b64encode(pair.encode()).decode()}"))

    assert [hits(f"app:{fakes.password()}"), hits(f"{fakes.hex_key()}:"), hits("tomorrow:password123")] == [1, 1, 0]


def test_placeholders_and_references_pass(either_scanner):
    assert [HARMLESS.split("\n")[hit.line - 1] for hit in scanner.scan("src/app.py", HARMLESS)] == []
    assert outgoing.redact("Tests passed in 3 s.\n") == "Tests passed in 3 s.\n"


def test_a_prefix_that_turns_up_in_an_embedded_image_passes():
    image = fakes.drawn(300) + "/BSA" + fakes.drawn(28) + "+" + fakes.drawn(300)
    assert scanner.scan("logo.svg", f'<image href="data:image/png;base64,{image}"/>') == []


def test_a_lock_files_hashes_pass_and_a_token_in_it_does_not(either_scanner):
    hashes = f'"js-token": "{fakes.hex_key()}",\n"integrity": "sha512-{fakes.drawn(86)}==",\n'
    resolved = f'"resolved": "https://{fakes.github_token()}@github.com/a/b.git"\n'
    assert [hit.line for hit in scanner.scan("package-lock.json", hashes + resolved)] == [3]


def test_towpaths_own_files_pass():
    files = [path for folder in ("src", "tests", "docs") for path in (ROOT / folder).rglob("*.*")]
    named = {str(path.relative_to(ROOT)): path for path in files if path.suffix in (".py", ".md")}
    assert len(named) > 100
    seen = {name: scanner.read(name, texts(path.read_bytes())) for name, path in named.items()}
    assert [str(found) for name in seen for found in scanner.objections(name, seen[name])] == []


def test_threads_share_the_scanner():
    tokens = [fakes.github_token() for _ in range(64)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda token: scanner.scan("a.py", "a = 1\n" * 2000 + token), tokens))
    assert [[hit.value for hit in hits] for hits in found] == [[token] for token in tokens]


def scanning(repo, prelude="", **env):
    script = f"import sys; {prelude}\nfrom towpath.scanning import scanner\n"
    script += "print(scanner.load().name, len(scanner.scan('', sys.argv[1])))"
    argv = [sys.executable, "-c", script, fakes.github_token()]
    return subprocess.Popen(argv, env={**repo.env, **env}, stdout=subprocess.PIPE, text=True)


def test_the_fallback_serves_where_kingfisher_cannot_be_imported(repo):
    name, _, hits = scanning(repo, "sys.modules['kingfisher_sdk'] = None").communicate()[0].split()
    assert (name, hits) == ("detect-secrets", "1")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache only on Linux")
def test_processes_that_start_together_compile_the_rules_once(repo):
    pytest.importorskip("kingfisher_sdk")
    repo.load_own_scanner()
    report = "import atexit; atexit.register(lambda: print(scanner.load()._scanner.rules.cache_status))"
    children = [scanning(repo, report, XDG_CACHE_HOME=str(repo.folder / "cache")) for _ in range(3)]
    answers = sorted(child.communicate()[0].split()[2:] for child in children)
    assert answers == [["1", "loaded"], ["1", "loaded"], ["1", "stored"]]
