"""Reading the file and the environment, and saying in one sentence what is wrong with them."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from node.config.settings import Settings
from node.config.values import nearest
from node.errors import NodeError

DEFAULT_FILE = Path("sononode.toml")
PREFIX = "SONONODE_"
_FILE_VARIABLE = "SONONODE_CONFIG"
_TEST_PREFIX = "SONONODE_TEST_"

T = TypeVar("T")
Key = tuple[str, ...]


def find_file(path: Path | None) -> Path | None:
    """The file that was named, else `SONONODE_CONFIG`, else `sononode.toml` if the current folder has one."""
    named = path or os.environ.get(_FILE_VARIABLE)
    return Path(named) if named else DEFAULT_FILE if DEFAULT_FILE.is_file() else None


def load_settings(path: Path | None = None) -> Settings:
    """Variables win over the file. Relative paths start at the file's folder, or the current one if there is none."""
    path = find_file(path)
    values = _read(path) if path else {}
    sources = _apply_environment(values, os.environ)
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the spelling is what needs mending.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        source = next((name for key, name in sources.items() if fault["loc"][: len(key)] == key), path)
        sentence = _explain(fault)
        raise NodeError(f"{source or 'The configuration'}: {sentence}{'' if sentence[-1] == '?' else '.'}") from None
    return _anchored(settings, (path.parent if path else Path()).absolute())


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise NodeError(f"The configuration file {path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise NodeError(f"{path} isn't UTF-8: save it again with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        hint = "Text needs straight quotes round it, and pasted spaces may be non-breaking ones"
        raise NodeError(f"{path} isn't valid TOML: {error}. {hint}.") from None


def _section(annotation: Any) -> type[BaseModel] | None:
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def keys(model: type[BaseModel] = Settings, *, into_lists: bool = True) -> Iterator[Key]:
    """Every key, as the path of names that leads to it."""
    for name, field in model.model_fields.items():
        section = _section(field.annotation)
        if section and (into_lists or get_origin(field.annotation) is not tuple):
            yield from ((name, *key) for key in keys(section, into_lists=into_lists))
        else:
            yield (name,)


def _apply_environment(values: dict[str, Any], environment: Mapping[str, str]) -> dict[Key, str]:
    known = {PREFIX + "_".join(key).upper(): key for key in keys(into_lists=False)}
    sources: dict[Key, str] = {}
    for name, text in environment.items():
        if not name.startswith(PREFIX) or name == _FILE_VARIABLE or name.startswith(_TEST_PREFIX) or not text:
            continue
        key = known.get(name.upper().replace("__", "_"))
        if key is None:
            raise NodeError(f"The variable {name} sets no known key: did you mean {nearest(name, known)}?")
        table = values
        for part in key[:-1]:
            table = table.setdefault(part, {})
            if not isinstance(table, dict):
                return sources  # the file is at fault, and validation says how
        try:
            table[key[-1]] = json.loads(text) if text.lstrip().startswith("[") else text
        except json.JSONDecodeError as error:
            raise NodeError(f"The variable {name} must be a JSON list: {error}.") from None
        sources[key] = name
    return sources


def _explain(fault: Mapping[str, Any]) -> str:
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    names = tuple(part for part in fault["loc"] if isinstance(part, str))
    match fault["type"]:
        case "extra_forbidden":
            return f"{place} is an unknown key: did you mean {_nearest_key(names)}?"
        case "missing":
            return f"{place} is missing"
        case "value_error":
            return f"{place} {fault['ctx']['error']}".strip()
        case "tuple_type" if isinstance(fault["input"], dict):
            return f"{place} is a list: write [[{place}]] with double brackets"
        case "model_type":
            return f"{place} is a section: write its keys under one [{'.'.join(names)}] heading"
    return f"{place} {fault['msg'].removeprefix('Input ').split(', unable to')[0]}"


def _nearest_key(wrong: Key) -> str:
    """The nearest in the same section, unless the key is spelt right and only stands under the wrong heading."""
    section, word = wrong[:-1], wrong[-1].lower().replace("-", "_")
    siblings = {key[len(section)] for key in keys() if key[: len(section)] == section}
    elsewhere = [".".join(key) for key in keys() if key[-1] == word]
    if elsewhere and word not in siblings:
        return elsewhere[0] + ("" if "." in elsewhere[0] else ", above the first heading")
    return ".".join((*section, nearest(word, sorted(siblings))))


def _anchored(value: T, folder: Path) -> T:
    result: Any = value
    if isinstance(value, Path):
        result = folder / value.expanduser()
    elif isinstance(value, BaseModel):
        result = value.model_copy(update={name: _anchored(item, folder) for name, item in value})
    elif isinstance(value, tuple):
        result = tuple(_anchored(item, folder) for item in value)
    return result  # type: ignore[no-any-return]
