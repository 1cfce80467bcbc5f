"""Reading `releve.toml`, then `secrets/` and systemd credentials, then `RELEVE_*` variables."""

import difflib
import os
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
    folder = path.absolute().parent
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _refuse_unknown_variables(str(path))
        for overrides in _overrides(folder):
            values = _merged(values, overrides)
        return Settings.model_validate(values, context={"folder": folder})
    except FileNotFoundError:
        raise Refusal("refusal.no_settings", path=str(path)) from None
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the useful half.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise _explain(first, str(path)) from None
    except (OSError, ValueError, SettingsError) as error:
        raise Refusal("refusal.bad_settings", path=str(path), cause=str(error)) from None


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


def _refuse_unknown_variables(path: str) -> None:
    for variable in os.environ:
        section, nested, _ = variable.removeprefix(PREFIX).lower().partition("__")
        if variable.startswith(PREFIX) and nested and section not in Settings.model_fields:
            nearest = _nearest(section, [*Settings.model_fields])
            raise Refusal("setting.unknown", path=path, place=variable, nearest=nearest)


_USUAL_FAULTS = {
    "missing": "missing",
    "int_parsing": "whole",
    "int_from_float": "whole",
    "float_parsing": "number",
    "bool_parsing": "flag",
    "string_type": "text",
    "list_type": "list",
    "tuple_type": "list",
    "frozen_set_type": "list",
    "enum": "choice",
    "literal_error": "choice",
    "greater_than_equal": "at_least",
    "less_than_equal": "at_most",
}


def _explain(fault: ErrorDetails, path: str) -> Refusal:
    location = fault["loc"]
    place = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in location).lstrip(".")
    if fault["type"] == "extra_forbidden":
        nearest = _nearest(str(location[-1]), _keys_at(location[:-1]))
        return Refusal("setting.unknown", path=path, place=place, nearest=nearest)
    if usual := _USUAL_FAULTS.get(fault["type"]):
        return Refusal(f"setting.{usual}", path=path, place=place, **fault.get("ctx", {}))
    cause = fault["msg"].removeprefix("Value error, ")
    return Refusal("refusal.bad_settings", path=path, cause=f"{place}: {cause}" if place else cause)


def _nearest(key: str, known: list[str]) -> str:
    return difflib.get_close_matches(key, known, 1, 0)[0]


def _keys_at(location: tuple[int | str, ...]) -> list[str]:
    models: list[type[BaseModel]] = [Settings]
    for part in location:
        fields = [model.model_fields[part] for model in models if part in model.model_fields]
        models = [found for field in fields for found in sections_in(field.annotation)] or models
    return [key for model in models for key in model.model_fields]


def sections_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from sections_in(inner)
