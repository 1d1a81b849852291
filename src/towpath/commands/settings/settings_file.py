"""Reads towpath.toml from the person's checkout, forgiving its form and strict about its meaning."""

import os
import re
import tomllib
import types
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from towpath.agents import catalog
from towpath.commands.settings import defaults as rules
from towpath.core.stages import KINDS
from towpath.git import Repo
from towpath.git.base import no_such_remote
from towpath.model import Record, Settings, UserError, did_you_mean, replace, storable
from towpath.model.settings import SETTINGS_FILE, STAGE_KEYS, Rung, Stage
from towpath.model.text import parse_duration
from towpath.system.files import read_small, read_text, state_folder

_SIZES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def locate(repo: Repo) -> Path:
    """The main checkout's file, else that of the person's linked worktree. Never an agent's copy."""
    main, here = repo.root / SETTINGS_FILE, repo.here / SETTINGS_FILE
    return here if not main.exists() and here.exists() and not repo.here.is_relative_to(state_folder()) else main


def ignored(repo: Repo, folder: Path, *, everywhere: bool = True) -> list[str]:
    """A sentence for each other file of that name: at or above this folder, and with `everywhere` in any package."""
    read, paths = locate(repo), [each / SETTINGS_FILE for each in (folder, *folder.parents)]
    if everywhere and repo.here != repo.common_dir:
        asked = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f":(glob)**/{SETTINGS_FILE}")
        paths += [repo.here / name for name in repo.git.at(repo.here).fields(*asked)]
    found = [path for path in dict.fromkeys(paths) if path.is_relative_to(repo.here) and path.is_file()]
    others = [path for path in found if path.parent != repo.here or read_small(path) != read_small(read)]
    return [f"{storable(str(path))} is ignored. The repository's settings are read from {read}." for path in others]


def load(repo: Repo) -> Settings:
    path = locate(repo)
    settings = parse(read_text(path), str(path)) if path.exists() else _from_base(repo)
    return completed(repo, settings, str(path))


def _from_base(repo: Repo) -> Settings:
    """The person may be on a branch that does not have the file yet."""
    base = repo.default_base(repo.default_remote())
    text = repo.git.blob(f"refs/heads/{base}", SETTINGS_FILE) if base else None
    return parse(text.decode("utf-8-sig", "replace"), f"{base}:{SETTINGS_FILE}") if text else Settings()


def completed(repo: Repo, settings: Settings, source: str) -> Settings:
    try:
        if settings.remote and settings.remote not in repo.remotes():
            raise UserError(*no_such_remote(settings.remote, repo.remotes()))
        if (name := settings.checkpoint.remote) and name not in repo.remotes():
            raise UserError(
                f"checkpoint.remote names {name}, and this repository has no such remote.",
                "Give the name of a git remote. Add one with:  git remote add NAME URL",
            )
        remote = settings.remote or repo.default_remote(besides=name)
        if not remote and settings.land != "local" and (others := [each for each in repo.remotes() if each != name]):
            raise UserError(*no_such_remote("origin", others))
        base = settings.base or repo.default_base(remote)
        if re.search(r"^-|[\s~^:?*\[\\]|\.\.|@\{", base):
            raise UserError(f"base is {base!r}, which cannot be the name of a branch.")
        agents = {name: catalog.complete(name, agent) for name, agent in settings.agents.items()}
        return rules.complete(replace(settings, remote=remote, base=base, agents=agents), os.cpu_count() or 1)
    except UserError as problem:
        raise UserError(f"{source}: {problem.cause}", *problem.hints) from None


def parse(text: str, source: str) -> Settings:
    text = text.replace("\u00a0", " ")  # pasted from a web page
    try:
        return msgspec.convert(_read(tomllib.loads(text), Settings, ""), Settings)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 : int(place[1])] if place else []
        hints = [f"The line is:  {line[0].strip()[:200]}"] if line else []
        raise UserError(
            f"{source} is not valid TOML: {error}.", *hints, 'Text and durations need "straight quotes".'
        ) from None
    except RecursionError:
        raise UserError(f"{source} nests lists or tables too deeply to be read.", "No setting needs that.") from None
    except msgspec.ValidationError as error:
        raise UserError(f"{source}: {error}.") from None
    except (ValueError, OverflowError):
        raise UserError(f"{source} holds a number that is too long to be read.", "No setting needs that.") from None
    except UserError as problem:
        raise UserError(f"{source}: {problem.cause}", *problem.hints) from None


def _read(value: Any, kind: Any, key: str) -> Any:
    """Walk a value beside its type. Errors name the key; msgspec's own would name only a path into JSON."""
    origin, args = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        options = [option for option in args if option is not type(None)]
        if len(options) == 1:
            return _read(value, options[0], key)
        if not isinstance(value, str | list):
            raise _wrong(key, value, "a command: a string, or a list of arguments")
        return (value.strip() if isinstance(value, str) else _read(value, tuple[str, ...], key)) or None
    if origin is Annotated:
        return _quantity(value, args[0], args[1], key)
    if origin is Literal:
        if isinstance(value, str) and value.strip().lower() in args:
            return value.strip().lower()
        raise _wrong(key, value, f"one of {', '.join(args)}", did_you_mean(str(value), list(args)))
    if origin is tuple:
        if args[0] is Rung:
            value = [value] if isinstance(value, dict) else value
            if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
                raise _wrong(key, value, 'a list of tables, like [{ model = "opus" }, { agent = "codex" }]')
        elif isinstance(value, str):
            value = re.split(r"\s*,\s*", value.strip()) if key == "stages" else [value]
        if not isinstance(value, list):
            raise _wrong(key, value, "a list of strings")
        return [_read(item, args[0], f"{key}[{place}]") for place, item in enumerate(value)]
    if origin is dict or (isinstance(kind, type) and issubclass(kind, Record)):
        if not isinstance(value, dict):
            raise _wrong(key, value, f"a table, like [{key}]")
        return _table(value, kind, key)
    if kind is str and ".env." in key and isinstance(value, int | float):
        return str(value).lower()
    if kind is bool and isinstance(value, str) and value.strip().lower() in ("true", "false", "yes", "no"):
        return value.strip().lower() in ("true", "yes")
    if not isinstance(value, kind) or (isinstance(value, str) and "\0" in value):
        raise _wrong(key, value, "true or false" if kind is bool else "a string")
    return value.strip() if isinstance(value, str) and not key.endswith("]") and ".env." not in key else value


def _table(table: dict[str, Any], kind: Any, key: str) -> dict[str, Any]:
    prefix = f"{key}." if key else ""
    if get_origin(kind) is dict:
        for written in table:
            if not written or "\0" in written or ("=" in written and key.endswith(".env")):
                raise UserError(f"{key} cannot hold the name {written!r}.")
        return {name: _read(value, get_args(kind)[1], prefix + name) for name, value in table.items()}
    fields = {field.name: field.type for field in msgspec.structs.fields(kind)}
    if kind is Stage:
        spelled = (
            str(next((value for written, value in table.items() if written.lower() == "kind"), "")).strip().lower()
        )
        own = msgspec.structs.fields(KINDS[spelled].settings) if spelled in KINDS else ()
        fields = {field.name: field.type for field in own} | {name: fields[name] for name in STAGE_KEYS}
    by_letters = {name.replace("_", ""): name for name in fields}
    read = {}
    for written, value in table.items():
        name = by_letters.get(re.sub(r"[-_ ]", "", written.lower()))
        if name is None:
            if key and written in Settings.__struct_fields__:
                raise UserError(f"{written} is not a setting of [{key}].", "Move it above the first [table].")
            nearest = did_you_mean(written.lower(), list(fields))
            raise UserError(f"{prefix}{written} is not a setting.{nearest}", f"Known here: {', '.join(fields)}.")
        if name in read:
            raise UserError(f"{prefix}{name} is set twice.", "Remove one.")
        read[name] = _read(value, fields[name], prefix + name)
    if kind is Stage:
        options = {name: read.pop(name) for name in list(read) if name not in STAGE_KEYS}
        return read | {"kind": spelled, "options": options}
    return read


def _quantity(value: Any, kind: type, meta: msgspec.Meta, key: str) -> float:
    if meta.title == "duration":
        seconds = parse_duration(value) if isinstance(value, str) else None
        if not seconds:
            raise _wrong(key, value, 'a duration above zero and up to ten years, like "200ms", "90s", "2m" or "4h"')
        return seconds
    if meta.title == "size" and isinstance(value, str):
        size = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)i?b?", value.strip().lower())
        if size is None or float(size[1]) * _SIZES[size[2]] >= 2**62:
            raise _wrong(key, value, 'a size, like "20MB"')
        return int(float(size[1]) * _SIZES[size[2]])
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    least = meta.ge or 0
    if isinstance(value, bool) or not isinstance(value, (int, kind)) or not least <= value < 2**62:  # type: ignore[operator]
        if isinstance(value, int | float) and value >= 2**62:
            raise _wrong(key, value, "a smaller number")
        raise _wrong(key, value, f"a {'whole ' if kind is int else ''}number, {least} or more, without quotes")
    return value  # type: ignore[return-value]


def _wrong(key: str, value: object, expected: str, more: str = "") -> UserError:
    return UserError(f"{key} must be {expected}; it is {repr(value)[:80]}.{more}")
