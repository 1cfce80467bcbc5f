"""Reading `releve.toml`, then `secrets/` and systemd credentials, then `RELEVE_*` variables."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    NestedSecretsSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from bot.config import PREFIX, Settings
from bot.faults import Refusal


class _Overrides(BaseSettings, Settings):
    """Gives pydantic-settings the shape that it needs to read variables and credentials."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_nested_delimiter="__")


def load(path: Path) -> Settings:
    folder, values = path.absolute().parent, _written(path)
    _refuse_unknown_variables(path)
    try:
        for overrides in _overrides(folder):
            values = _merged(values, overrides)
    except (ValueError, SettingsError) as error:
        raise _fault(path, "", "setting.overrides", cause=str(error)) from None
    try:
        return Settings.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the useful half.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise _explain(first, path) from None


def _written(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise Refusal("refusal.no_settings", path=str(path)) from None
    except UnicodeDecodeError:
        raise _fault(path, "", "setting.encoding") from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise _fault(path, "", "setting.syntax", line=line and line[1]) from None


def _overrides(folder: Path) -> Iterator[dict[str, Any]]:
    variables = EnvSettingsSource(_Overrides)
    folders = [str(folder / "secrets"), *filter(None, [os.environ.get("CREDENTIALS_DIRECTORY")])]
    yield NestedSecretsSettingsSource(variables, folders, secrets_dir_missing="ok")()
    yield variables()


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = base | over
    for key in base.keys() & over.keys():
        if isinstance(base[key], dict) and isinstance(over[key], dict):
            merged[key] = _merged(base[key], over[key])
    return merged


def _refuse_unknown_variables(path: Path) -> None:
    for variable in os.environ:
        section, nested, _ = variable.removeprefix(PREFIX).lower().partition("__")
        if variable.startswith(PREFIX) and nested and section not in Settings.model_fields:
            nearest = _nearest(section, [*Settings.model_fields])
            raise _fault(path, variable, "setting.unknown", nearest=nearest)


# Each of our reasons, and the kinds of pydantic's error that it stands for.
_REASONS = {
    "missing": "missing",
    "whole": "int_parsing int_from_float int_type",
    "number": "float_parsing float_type",
    "flag": "bool_parsing bool_type",
    "text": "string_type path_type",
    "one_line": "string_pattern_mismatch",
    "long": "string_too_long",
    "list": "tuple_type frozen_set_type",
    "section": "model_type dict_type model_attributes_type",
    "empty": "too_short string_too_short",
    "choice": "enum literal_error",
    "kind": "union_tag_invalid",
    "no_kind": "union_tag_not_found",
    "above": "greater_than",
    "at_least": "greater_than_equal",
    "at_most": "less_than_equal",
    "time": "time_parsing time_type",
    "zone": "zoneinfo_str",
}


def _fault(path: Path, place: str, reason: str, /, **facts: object) -> Refusal:
    return Refusal("setting.fault", path=str(path), place=place, reason=reason, facts=facts)


def _explain(fault: ErrorDetails, path: Path) -> Refusal:
    location, facts = [*fault["loc"]], fault.get("ctx", {})
    if location[:1] == ["targets"] or location[:2] == ["mail", "oauth"]:
        del location[2:3]  # pydantic adds the section's kind, which the file does not write there.
    place = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in location).lstrip(".")
    if isinstance(refusal := facts.get("error"), Refusal):
        return _fault(path, place, refusal.code, **refusal.facts)
    if fault["type"] == "extra_forbidden":
        key = str(location[-1])
        known = [other for other in _keys_at(fault["loc"][:-1]) if other != key]
        homes = {*_homes(key, Settings)} - {"people", "targets"}  # Those have several sections.
        if len(homes) == 1 and not difflib.get_close_matches(key, known):
            return _fault(path, place, "setting.misplaced", section=homes.pop())
        return _fault(path, place, "setting.unknown", nearest=_nearest(key, known))
    if (place, fault["type"]) == ("people", "tuple_type"):
        return _fault(path, place, "setting.people")
    reasons = (reason for reason, kinds in _REASONS.items() if fault["type"] in kinds.split())
    return _fault(path, place, f"setting.{next(reasons, 'invalid')}", **facts)


def _nearest(key: str, known: list[str]) -> str:
    return difflib.get_close_matches(key, known, 1, 0)[0]


def _keys_at(location: tuple[int | str, ...]) -> list[str]:
    models: list[type[BaseModel]] = [Settings]
    for part in location:
        fields = [model.model_fields[part] for model in models if part in model.model_fields]
        models = [found for field in fields for found in sections_in(field.annotation)] or models
    return [key for model in models for key in model.model_fields]


def _homes(key: str, model: type[BaseModel], section: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if name == key:
            yield section
        for inner in sections_in(field.annotation):
            yield from _homes(key, inner, f"{section}.{name}".lstrip("."))


def sections_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from sections_in(inner)
