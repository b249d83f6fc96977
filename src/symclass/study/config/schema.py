"""Checking a config against its schema, with errors that say what to change."""

import re
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from symclass._errors import StudyError, unknown

_WORDS = {"true": True, "false": False, "null": None, "none": None}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def retyped(value: Any) -> Any:
    """Numbers, booleans and nulls that arrived as text, at any depth.

    Snakemake leaves everything inside a `--config` mapping as text, and YAML does so with 1e-3.
    """
    if isinstance(value, dict):
        return {key: retyped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [retyped(item) for item in value]
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    # "none" in small letters stays text: several estimators take it as an option.
    if isinstance(value, str) and value != "none":
        return _WORDS.get(value.lower(), value)
    return value


def validate(config: dict[str, Any], schema_path: Path) -> None:
    validator = Draft202012Validator(yaml.safe_load(schema_path.read_text(encoding="utf-8")))
    errors = list(validator.iter_errors(config))
    # A mistyped key also makes a required one go missing; the typing is the news.
    mistyped = [error for error in errors if error.validator == "additionalProperties"]
    if errors:
        raise _explained(best_match(mistyped or errors))


def _explained(error: ValidationError) -> StudyError:
    place = ".".join(map(str, error.absolute_path))
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        key = next(key for key in instance if key not in schema["properties"])
        return unknown(f"key under `{place}`:" if place else "key", str(key), schema["properties"])
    if error.validator == "enum":
        return unknown(f"value of `{place}`:", str(instance), schema["enum"])
    if error.validator == "pattern" and "title" in schema:
        return StudyError(f"`{place}`: the name {instance!r} may have {schema['title']}.")
    return StudyError(f"`{place}`: {error.message}." if place else f"{error.message}.")
