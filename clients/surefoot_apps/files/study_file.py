"""A study's definition as a TOML file, whose keys are the keywords of `create_study`."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import surefoot
from surefoot_apps.files.names import closest

_KEYWORDS = ["name", *(field.name for field in fields(surefoot.Definition))]
_RANGE_KEYS = ["type", "low", "high", "log", "step", "periodic", "unit"]
_CHOICE_KEYS = ["type", "choices", "unit"]
_TYPES = {
    "float": "float",
    "real": "float",
    "int": "int",
    "integer": "int",
    "choice": "choice",
    "categorical": "choice",
}
_SYNONYMS = {
    "maximise": "maximize",
    "minimise": "minimize",
    "min": "low",
    "max": "high",
    "options": "choices",
    "values": "choices",
}
_TABLES = ("parameters", "context", "start", "fixed", "max_step")
_EXAMPLE = '{ low = 0, high = 1 }, { type = "int", low = 1, high = 9 } or { choices = ["a", "b"] }'


def read_study_file(path: Path) -> tuple[str, surefoot.Definition]:
    """Returns the study's name, which is the file's own unless it gives one, and its definition."""
    try:
        keywords = _known_keys(_load(path), _KEYWORDS, "")
        for table in _TABLES:
            _check_table(table, keywords)
        if not keywords.get("parameters"):
            raise surefoot.InvalidArgument(f"there are no parameters; under [parameters], write NAME = {_EXAMPLE}")
        for table in ("parameters", "context"):
            specs = keywords.get(table, {})
            keywords[table] = {name: _read_parameter(f"{table}.{name}", spec) for name, spec in specs.items()}
        name = keywords.pop("name", path.stem)
        definition = surefoot.Definition(**keywords)
        definition.encode()  # Checks every type, with no server needed.
    except surefoot.InvalidArgument as error:
        raise surefoot.InvalidArgument(f"{path}: {error}") from None
    return name, definition


def _load(path: Path) -> dict[str, Any]:
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
        return tomllib.loads(text)
    except OSError as error:
        raise surefoot.InvalidArgument(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise surefoot.InvalidArgument("it is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        raise surefoot.InvalidArgument(f"{error}: {line.strip()[:200]!r}; {_likely_fix(line)}") from None


def _likely_fix(line: str) -> str:
    fixes = {
        "^\\s*```": "remove the code fence",
        "[\u201c\u201d\u2018\u2019\u201e]": 'use straight quotes: "text"',
        "[\u00a0\u202f]": "replace the no-break space with an ordinary one",
        r"=\s*-?\d+,\d": "write numbers with a decimal point",
        r"[=\s\[-]\.\d|\d\.(?!\d)": "write a digit on both sides of the point: 0.5",
        r"\b(True|False|TRUE|FALSE)\b": "write true and false in lower case",
        r"^[^=\"']*:|\{[^=]*:": "write key = value, with no colon",
        r"=\s*\[?\s*(?!true|false)[^\W\d]": 'put text in quotes: "text"',
        r"^\s*[^\"'=\[]*(\w\s+\w|[^\x00-\x7f])[^=]*=": 'put a name with spaces or accents in quotes: "my name" = ...',
        r"\{[^}]*$": "keep { ... } on one line",
    }
    return next((fix for sign, fix in fixes.items() if re.search(sign, line)), "write each key once, as key = value")


def _known_keys(table: Mapping[str, Any], known: Collection[str], prefix: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for written, value in table.items():
        key = written.strip().lower().replace("-", "_")
        key = _SYNONYMS.get(key, key)
        if key not in known:
            advice = _move_up(key) if key in _KEYWORDS else closest(written, known)
            raise surefoot.InvalidArgument(f"unknown key {prefix}{written}; {advice}")
        if key in found:
            raise surefoot.InvalidArgument(f"{prefix}{key} is given twice, once as {written}; keep one")
        found[key] = value
    return found


def _move_up(key: str) -> str:
    return f"if the study's own {key} is meant, move that line above the first [table]"


def _check_table(table: str, keywords: Mapping[str, Any]) -> None:
    """TOML puts every line after a [table] into it, which is the commonest slip."""
    content = keywords.get(table, {})
    if not isinstance(content, dict):
        raise surefoot.InvalidArgument(f"{table} is not a table; write [{table}], then one line NAME = ... for each")
    for key, value in content.items():
        declares = table in ("parameters", "context")
        is_stray = not isinstance(value, dict) if declares else key not in keywords.get("parameters", ())
        if key in _KEYWORDS and is_stray:
            raise surefoot.InvalidArgument(f"{key} stands under [{table}]; {_move_up(key)}")


def _read_parameter(field: str, written: object) -> surefoot.Parameter:
    if not isinstance(written, dict):
        raise surefoot.InvalidArgument(f"{field} is {written!r}; write it as {_EXAMPLE}")
    spec = _known_keys(written, {*_RANGE_KEYS, *_CHOICE_KEYS}, f"{field}.")
    word = str(spec.pop("type", "choice" if "choices" in spec else "float"))
    kind = _TYPES.get(word.strip().lower())
    if kind is None:
        raise surefoot.InvalidArgument(f'{field}.type is {word!r}; write "float", "int" or "choice"')
    for key in spec:
        if key not in (_CHOICE_KEYS if kind == "choice" else _RANGE_KEYS):
            raise surefoot.InvalidArgument(f'{field}.{key} does not go with type = "{kind}"; write it as {_EXAMPLE}')
    for key in ("choices",) if kind == "choice" else ("low", "high"):
        if key not in spec:
            raise surefoot.InvalidArgument(f"{field}.{key} is missing; write it as {_EXAMPLE}")
    if kind == "choice":
        return surefoot.Choice(spec.pop("choices"), **spec)
    return surefoot.Int(**spec) if kind == "int" else surefoot.Float(**spec)


def definition_record(definition: surefoot.Definition) -> dict[str, Any]:
    """The definition as the file's keys, without those that have their default."""
    record = _without_defaults(definition)
    for table in ("parameters", "context"):
        if table in record:
            record[table] = {name: _parameter_record(parameter) for name, parameter in record[table].items()}
    return record


def _parameter_record(parameter: surefoot.Parameter) -> dict[str, Any]:
    keys = {"choices" if key == "options" else key: value for key, value in _without_defaults(parameter).items()}
    return {"type": type(parameter).__name__.lower(), **keys}


def _without_defaults(instance: Any) -> dict[str, Any]:
    defaults = {field.name: field.default for field in fields(instance)}
    return {
        key: value
        for key, value in vars(instance).items()
        if value not in ({}, []) and (defaults[key] is MISSING or value != defaults[key])
    }


def write_study_file(name: str, definition: surefoot.Definition) -> str:
    record = {"name": name, **definition_record(definition)}
    blocks = [_lines({key: value for key, value in record.items() if key not in _TABLES})]
    blocks += [f"[{table}]\n{_lines(record[table])}" for table in _TABLES if table in record]
    return "\n".join(blocks)


def _lines(table: Mapping[str, Any]) -> str:
    return "".join(f"{_pair(key, value)}\n" for key, value in table.items())


def _pair(key: str, value: object) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _toml(key)} = {_toml(value)}"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(*item) for item in value.items()) + " }"
    # JSON's texts, numbers, flags and lists are TOML's too, but for these control characters.
    return re.sub(r"[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))
