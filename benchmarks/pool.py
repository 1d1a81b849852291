"""How often `setup` runs for 24 tickets on 2 slots and 2 check slots, and for 6 more in the next run."""

from benchmarks._harness import fresh_repo

SETUP = 'echo >>"$OUT/setups"; sleep 2; mkdir .venv; touch .venv/pyvenv.cfg'


def main():
    with fresh_repo() as repo:
        repo.commit({".gitignore": ".venv/\n"})
        repo.configure('sleep 1; echo "$T" >"$T.txt"', setup=SETUP, check="test -d .venv", slots=2, check_slots=2)
        for names in (repo.add_many(24), [f"u{number}" for number in range(6)]):
            repo.add(*(name for name in names if name.startswith("u")))
            (repo.out / "setups").write_text("")
            repo.run()
            assert set(names) <= set(repo.landed())
            print(f"  {len(names)} tickets: {len(repo.read('setups'))} runs of setup")
