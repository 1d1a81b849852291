"""An export of people, as opposed to an address here and there."""

import sqlite3

from support import fakes

from towpath.scanning import outgoing, personal_data, scanner
from towpath.scanning.texts import texts


def bulk(path, text):
    return personal_data.in_bulk(personal_data.find(path, text))


def test_each_field_is_enough_in_each_format():
    sorts = {
        "full_name": "people's names",
        "email": "e-mail addresses",
        "phone": "phone numbers",
        "card": "card numbers",
    }
    for ending, write in fakes.EXPORTS.items():
        for field, sort in sorts.items():
            assert bulk(f"export.{ending}", write(fakes.people(12, [field])))[1] == f"12 {sort}", ending
        assert bulk(f"export.{ending}", write(fakes.people(4))) is None


def test_columns_are_known_by_their_headings():
    names = [row["full_name"] for row in fakes.people(12)]
    local_numbers = "Exported today\nId;Phone Number\n" + "".join(f"{n};07700900{n}\n" for n in range(100, 112))
    dump = "COPY public.users (id, last_name) FROM stdin;\n" + "".join(f"1\t{name.split()[1]}\n" for name in names)
    rows = "".join(f"{name},Leeds\n" for name in names)
    assert bulk("a.csv", local_numbers) == (3, "12 phone numbers")
    assert bulk("a.sql", dump) == (2, "12 people's names")
    assert bulk("a.csv", f"name,address\n{rows}") == (2, "12 people's names")
    assert bulk("a.csv", f"name,city\n{rows}") is None  # they may be anything's names


def test_social_security_and_bank_account_numbers():
    accounts = [fakes.drawn(18, "0123456789") for _ in range(10)]
    ibans = "\n".join(f"DE{98 - int(account + '131400') % 97:02}{account}" for account in accounts)
    assert bulk("a.txt", ibans) == (1, "10 bank account numbers")
    assert bulk("a.txt", "\n".join(f"000-12-{n}" for n in range(1000, 1005))) == (1, "5 social security numbers")


def test_credit_is_not_an_export():
    people = [f"{row['full_name']} <{row['email']}>\n" for row in fakes.people(40)]
    for path in ("AUTHORS", "docs/CONTRIBUTORS.md", ".mailmap", "CHANGELOG.md", "composer.lock", "po/de.po"):
        assert bulk(path, "".join(people)) is None, path
    assert bulk("a.c", "".join(f" * Copyright 2020 {person}" for person in people)) is None
    assert bulk("", "".join(f"Co-authored-by: {person}" for person in people)) is None
    assert bulk("authors.csv", "".join(people)) == (1, "40 e-mail addresses")


def test_made_up_addresses_pass_in_tests_and_real_ones_do_not():
    made_up = "".join(f"buyer{number}@example.com\n" for number in range(30))
    assert bulk("tests/fixtures/buyers.csv", made_up) is None
    assert bulk("exports/buyers.csv", made_up) == (1, "30 e-mail addresses")
    assert bulk("tests/fixtures/buyers.csv", fakes.as_csv(fakes.people(30, ["email"]))) == (2, "30 e-mail addresses")


def test_numbers_and_names_that_only_look_the_part():
    for line in (
        lambda: "4" + fakes.drawn(15, "0123456789"),
        lambda: f"0.{fakes.card_number()}",
        lambda: f"+1.{fakes.drawn(12, '0123456789')}",
        lambda: f"icon-{fakes.drawn(5)}@2x.png",
        lambda: f"git@{fakes.drawn(5)}.org:a/b.git",
        lambda: f"2026-{fakes.drawn(2, '01')}-12 10:{fakes.drawn(2, '012345')}:00 +0100",
    ):
        assert bulk("data.txt", "\n".join(line() for _ in range(500))) is None
    assert personal_data.cards("4242 4242 4242 4242, 4111111111111111, 5555555555554444, 378282246310005") == []


def test_a_database_file(tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as database:
        database.execute("CREATE TABLE buyers (id INTEGER PRIMARY KEY, email)")
        database.executemany("INSERT INTO buyers VALUES (:id, :email)", fakes.people(30))
    database.close()
    seen = scanner.read("shop.db", texts((tmp_path / "shop.db").read_bytes()))
    assert [found.kind for found in scanner.objections("shop.db", seen)] == ["personal_data"]


def test_redacting_hides_an_export_and_any_card_and_keeps_one_address():
    rows = fakes.people(12)
    redacted = outgoing.redact(fakes.as_csv(rows))
    assert redacted.splitlines()[1:] == [f"{row['id']}{',[redacted]' * 4}" for row in rows]
    assert (
        outgoing.redact(f"{rows[0]['email']} paid with {rows[0]['card']}") == f"{rows[0]['email']} paid with [redacted]"
    )
