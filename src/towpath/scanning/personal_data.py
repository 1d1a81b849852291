"""Personal data in bulk: an export of people, as opposed to an address here and there."""

import re
from collections.abc import Iterator

from towpath.model import count
from towpath.scanning import file_kinds, tables

EMAIL, PHONE, CARD = "e-mail address", "phone number", "card number"
NAME, SSN, IBAN = "person's name", "social security number", "bank account number"
BULK = {CARD: 5, SSN: 5, IBAN: 10, EMAIL: 10, PHONE: 10, NAME: 10}
_PLURALS = {EMAIL: "e-mail addresses", NAME: "people's names"}

Details = dict[tuple[str, str], int]  # (sort, value) -> the first line that has it

_EMAIL = re.compile(r"(?<![\w.%+/-])[\w.%+-]{1,64}+@((?:[A-Za-z0-9-]{1,63}\.){1,6}[A-Za-z]{2,24})(?![\w(@-])")
_NOBODY = re.compile(
    r"^(?:git|root|admin|info|support|security|sales|hello|contact|help|team|dev|user\d*|test\d*|foo|bar)@|no-?reply"
    r"|@(?:lists?\.|groups\.|googlegroups\.|openssh\.com|libssh\.org)"
    r"|\.(?:png|jpe?g|gif|svg|webp|avif|js|css|json|patch|service|socket|tgz|gz|py|ts|md|txt)$"
)
_MADE_UP_DOMAIN = re.compile(r"(?:^|\.)(?:example|test|invalid|localhost|local|domain|acme|foo|bar)(?:\.\w+)?$")
_CREDIT = re.compile(r"copyright|\(c\)|©|-by:|author|maintainer|contribut|translat|written by|thanks", re.IGNORECASE)
_PHONE = re.compile(
    r"(?=[+(2-9])(?<![\w.+/-])(?:\+[1-9]\d{0,2}(?:[ -]?\(?\d{1,4}\)?){2,5}"
    r"|\([2-9]\d\d\) ?\d{3}[ -]\d{4}|[2-9]\d\d([.-])\d{3}\1\d{4})(?![\w-]|\.\d)"
)
_CARD = re.compile(r"[2-6](?<![\w.-].)\d{3}(?:\d{11,12}|([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{5}))(?![\w-]|\.\d)")
_ISSUED = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}")
# The numbers that payment providers publish for tests repeat themselves.
_TEST_CARD = re.compile(r"(\d)\1{4}|(\d\d)\2{2}|^(?:37828224631|37144963539|37873449367|40128888|601100099|35660020)")
_SSN = re.compile(r"[0-8](?<![\w-].)\d\d-\d\d-\d{4}(?![\w-])")
_IBAN = re.compile(r"[A-Z](?<!\w.)[A-Z]\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b")
_NAME_LABEL = re.compile(
    r"(?:last|family|full|customer|buyer|patient|employee|student|cardholder|billing|shipping)name|surname"
)
_PHONE_LABEL = re.compile(r"(?:tele|mobile|cell|home|customer)?(?:phone|mobile|tel)(?:number|no)?")
_PRIVATE_LABEL = re.compile(r"(?:dateof)?birth(?:date|day)?|dob|ssn|salary|iban|(?:home|street|shipping)?address")
_ANY_LABEL = re.compile(r"name|phone|mobile|\btel\b", re.IGNORECASE)
_PERSON = re.compile(r"[^\W\d_]+(?:[ '’.,-]{1,2}[^\W\d_]+){0,4}")


def passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return sum(doubled) % 10 == 0


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def cards(text: str) -> list[re.Match[str]]:
    shaped = [match for match in _CARD.finditer(text) if _ISSUED.fullmatch(_digits(match[0]))]
    valid = [match for match in shaped if passes_luhn(_digits(match[0]))]
    if len(valid) * 2 < len(shaped):  # one in ten of any long numbers passes by chance
        return []
    return [match for match in valid if not _TEST_CARD.search(_digits(match[0]))]


def _is_iban(text: str) -> bool:
    code = text.replace(" ", "")
    return len(code) >= 15 and int("".join(str(int(letter, 36)) for letter in code[4:] + code[:4])) % 97 == 1


def _emails(text: str, is_sample: bool) -> Iterator[re.Match[str]]:
    for match in _EMAIL.finditer(text) if "@" in text else ():
        before = text[max(0, match.start() - 80) : match.start()].rpartition("\n")[2]
        is_made_up = is_sample and _MADE_UP_DOMAIN.search(match[1].lower())
        if not (is_made_up or _NOBODY.search(match[0].lower()) or _CREDIT.search(before) or "://" in before[-30:]):
            yield match


def _is_phone(text: str, fewest: int, is_sample: bool) -> bool:
    digits = _digits(text)
    return fewest <= len(digits) <= 15 and not (is_sample and re.search(r"555\d{4,7}$|1234567", digits))


def _labelled(text: str, is_sample: bool) -> Iterator[tuple[int, str, str]]:
    """Names and local phone numbers look like any other words and numbers, so they need a column's or a key's word."""
    cells = list(tables.cells(text)) if _ANY_LABEL.search(text) else []
    labels = {cell.label for cell in cells}
    is_about_people = any(map(_PRIVATE_LABEL.fullmatch, labels))
    for offset, label, value in cells:
        if _PHONE_LABEL.fullmatch(label) and re.fullmatch(r"[\d ()+./-]+", value) and _is_phone(value, 7, is_sample):
            yield offset, PHONE, value
        elif not is_sample and _PERSON.fullmatch(value) and value[0].isupper():
            is_whole = label in ("name", "customer", "buyer", "patient") and is_about_people and " " in value
            if is_whole or _NAME_LABEL.fullmatch(label):
                yield offset, NAME, value


def occurrences(path: str, text: str) -> list[tuple[int, str, str]]:
    """(offset, sort, value), in order. The offset of a value in a table is its row's."""
    is_sample = file_kinds.is_sample(path)
    found = [(match.start(), CARD, match[0]) for match in cards(text)]
    if not file_kinds.gives_credit(path):
        found += [(match.start(), EMAIL, match[0]) for match in _emails(text, is_sample)]
        found += [(m.start(), PHONE, m[0]) for m in _PHONE.finditer(text) if _is_phone(m[0], 10, is_sample)]
        found += [(match.start(), SSN, match[0]) for match in _SSN.finditer(text)]
        found += [(match.start(), IBAN, match[0]) for match in _IBAN.finditer(text) if _is_iban(match[0])]
        found += _labelled(text, is_sample)
    return sorted(found)


def find(path: str, text: str) -> Details:
    details: Details = {}
    line, reached = 1, 0
    for offset, sort, value in occurrences(path, text):
        line += text.count("\n", reached, offset)
        reached = offset
        details.setdefault((sort, value), line)
    return details


def in_bulk(details: Details) -> tuple[int, str] | None:
    """The first line and a description, if these are many."""
    lines = {sort: [line for (its_sort, _), line in details.items() if its_sort == sort] for sort in BULK}
    many = {sort: found for sort, found in lines.items() if len(found) >= BULK[sort]}
    if not many:
        return None
    amounts = (count(len(found), sort, _PLURALS.get(sort, "")) for sort, found in many.items())
    return min(map(min, many.values())), ", ".join(amounts)
