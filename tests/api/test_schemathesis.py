import json
import subprocess
from pathlib import Path

import pytest
from api.clients import serving
from support.repo import TOWPATH

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
@pytest.mark.parametrize("phase", ["fuzzing", pytest.param("coverage", marks=pytest.mark.thorough)])
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_description(repo, phase):
    repo.configure("echo Working.; echo $T >$T.txt; [ $T = a ]", attempts=1)
    repo.add("a", "b")
    repo.run(expect=1)
    with serving(repo) as api:
        description = api.get("openapi.json")
        key = api.get("tickets/a/attempts")["attempts"][0]["key"]
        del description["paths"]["/api/v1/events"]  # it never ends
        # Real names beside the random ones, or most requests would stop at a 404.
        real = {"id": ["a", "b"], "ticket": ["a", "b"], "key": [key]}
        for operation in (each for path in description["paths"].values() for each in path.values()):
            for parameter in (each for each in operation["parameters"] if each["name"] in real):
                parameter["schema"] = {"anyOf": [{"enum": real[parameter["name"]]}, parameter["schema"]]}
        (repo.out / "openapi.json").write_text(json.dumps(description))
        command = [
            *(Path(TOWPATH).with_name("schemathesis"), "run", "openapi.json", "--url", api.address),
            *("--header", f"Authorization: Bearer {api.token}", "--checks", CHECKS),
            *("--phases", phase, "--max-examples", "10", "--generation-deterministic"),
            *("--suppress-health-check", "all", "--request-timeout", "60"),
        ]
        done = subprocess.run(command, cwd=repo.out, env=repo.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {sum(map(len, description['paths'].values()))}" in done.stdout
