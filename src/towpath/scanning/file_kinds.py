"""What a path says about a file, so that the scanner expects of it what a reader would."""

import re

_SAMPLE = re.compile(
    r"(?:^|[/._-])(?:(?:con)?f?tests?|testing|testdata|specs?|fixtures?|mocks?|fakes?|factories|seeds?|e2e|stories"
    r"|examples?|samples?|templates?|demos?|docs?|documentation|tutorials?)(?:$|[/._-])|\.(?:md|mdx|rst|adoc)$"
)
_LOCK = re.compile(r"[.-]lock(?:b|file|\.json|\.ya?ml|\.hcl|\.toml)?$|(?:^|/)(?:go\.sum|npm-shrinkwrap\.json)$")
_CREDITS = re.compile(
    r"(?:^|/)(?:(?:authors?|contributors?|maintainers|codeowners|owners|credits|thanks|copying|copyright|notices?"
    r"|(?:third[_-]?party[_-]?)?(?:licen[cs]es?|notices)(?:-[\w-]+)?|changelog|changes|history|news|governance"
    r"|acknowledge?ments|metadata|pkg-info|description|humans)(?:\.(?:md|txt|rst|adoc))?"
    r"|\.mailmap|\.all-contributorsrc|citation\.cff|pyproject\.toml|setup\.(?:py|cfg)|cargo\.toml|pom\.xml"
    r"|(?:package|composer)\.json|[^/]*\.(?:pot?|gemspec|spdx\.json|cdx\.json|cyclonedx\.json))$"
)
_SETTINGS = re.compile(
    r"(?:^|[/.])(?:env|envrc|ini|cfg|cnf|conf|properties|ya?ml|sh|bash|zsh|txt|log|md|npmrc|pypirc|credentials)$"
    r"|(?:^|/)(?:\.env\.[^/]*|[^/.]*)$"
)


def is_sample(path: str) -> bool:
    """Tests, documentation and templates, which are full of made-up values."""
    return _SAMPLE.search(path.lower()) is not None


def is_lock_file(path: str) -> bool:
    return _LOCK.search(path.lower()) is not None


def gives_credit(path: str) -> bool:
    """Files in which people are named because they want to be."""
    return _CREDITS.search(path.lower()) is not None or is_lock_file(path)


def has_bare_values(path: str) -> bool:
    """Whether an unquoted word after `=` is a value. In source code it is a variable."""
    return _SETTINGS.search(path.lower()) is not None
