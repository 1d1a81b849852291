"""Fake secrets and fake people, drawn at run time so that none is ever committed. None opens anything."""

import base64
import csv
import io
import json
import random
import string
import zlib

BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
URL_SAFE = BASE62 + "_-"
dice = random.Random(0)


def seed(value):
    dice.seed(value)


def drawn(length, alphabet=BASE62):
    return "".join(dice.choices(alphabet, k=length))


def _with_checksum(prefix):
    body = drawn(30)
    checksum = zlib.crc32(body.encode())
    return prefix + body + "".join(BASE62[checksum // 62**place % 62] for place in reversed(range(6)))


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def github_token():
    return _with_checksum("ghp_")


def password():
    return "".join(drawn(1, string.ascii_letters) + drawn(2) + drawn(1, string.digits) for _ in range(4))


def hex_key():
    return drawn(32, "0123456789abcdef")


def private_key():
    body = base64.encodebytes(dice.randbytes(900)).decode()
    return "-----{0} {1}-----\nMIIE{2}-----{3} {1}-----".format("BEGIN", "RSA PRIVATE KEY", body, "END")


def web_token():
    parts = ({"alg": "HS256", "typ": "JWT"}, {"sub": drawn(12), "iat": dice.randrange(10**9, 2 * 10**9)})
    return ".".join([*(_encoded(json.dumps(part).encode()) for part in parts), _encoded(dice.randbytes(32))])


CALL = 'client = Client("{}")'
# kind -> (how to draw one, the line that holds it)
SECRETS = {
    "aws-id": (lambda: "AKIA" + drawn(16, string.ascii_uppercase + "234567"), CALL),
    "aws-secret": (lambda: drawn(40, BASE62 + "+/"), 'aws_secret_access_key = "{}"'),
    "github": (github_token, CALL),
    "github-fine-grained": (lambda: f"github_pat_{drawn(22)}_{drawn(59)}", CALL),
    "gitlab": (lambda: "glpat-" + drawn(20), CALL),
    "slack": (lambda: f"xoxb-{drawn(12, string.digits)}-{drawn(13, string.digits)}-{drawn(24)}", CALL),
    "stripe": (lambda: "sk_live_" + drawn(24), CALL),
    "openai": (lambda: f"sk-proj-{drawn(74, URL_SAFE)}T3BlbkFJ{drawn(74, URL_SAFE)}", CALL),
    "anthropic": (lambda: f"sk-ant-api03-{drawn(93, URL_SAFE)}AA", CALL),
    "google": (lambda: "AIzaSy" + drawn(33), CALL),
    "npm": (lambda: _with_checksum("npm_"), CALL),
    "pypi": (lambda: "pypi-" + "AgEIcHlwaS5vcmc" + drawn(120, URL_SAFE), CALL),
    "sendgrid": (lambda: f"SG.{drawn(22)}.{drawn(43)}", CALL),
    "private-key": (private_key, 'PEM = """{}"""'),
    "web-token": (web_token, CALL),
    "database-url": (password, 'URL = "postgres://app:{}@db.internal.corp:5432/app"'),
    "password": (password, 'DB_PASSWORD = "{}"'),
    "hex-key": (hex_key, 'config = {{"api_key": "{}"}}'),
    "bearer": (lambda: drawn(40), 'headers = {{"Authorization": "Bearer {}"}}'),
    "base64-wrapped": (lambda: base64.b64encode(f"token: {github_token()}".encode()).decode(), 'BLOB = "{}"'),
}


def secret(kind):
    """A value, and a line of code that holds it."""
    draw, line = SECRETS[kind]
    value = draw()
    return value, line.format(value)


def card_number():
    digits = "4" + drawn(14, string.digits)
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(digits))
    return digits + str(-total % 10)


def _name():
    return "".join(drawn(1, "bdklmnprst") + drawn(1, "aeiou") for _ in range(3)).title()


def people(number, fields=("full_name", "email", "phone", "card")):
    rows = []
    for _ in range(number):
        first, last = _name(), _name()
        person = {
            "full_name": f"{first} {last}",
            "email": f"{first}.{last}@{_name()}-{drawn(6)}.net".lower(),
            "phone": f"+44 7700 900{drawn(3, string.digits)}",  # a range that is kept for fiction
            "card": card_number(),
        }
        rows.append({"id": str(len(rows) + 1), **{field: person[field] for field in fields}})
    return rows


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def as_sql(rows):
    values = ",\n".join("(" + ", ".join(f"'{value}'" for value in row.values()) + ")" for row in rows)
    return f"INSERT INTO buyers ({', '.join(rows[0])}) VALUES\n{values};\n"


def as_xml(rows):
    return "".join("<row>" + "".join(f"<{k}>{v}</{k}>" for k, v in row.items()) + "</row>\n" for row in rows)


def as_yaml(rows):
    return "".join("- " + "  ".join(f"{key}: {value}\n" for key, value in row.items()) for row in rows)


EXPORTS = {
    "csv": as_csv,
    "json": lambda rows: json.dumps(rows, indent=1),
    "sql": as_sql,
    "xml": as_xml,
    "yaml": as_yaml,
}
