"""`symclass run`: running the package's own workflow in the current folder."""

import os
import sys
from pathlib import Path

from symclass.study import workflow_root

_CONFIG_OPTIONS = ("--configfile", "--configfiles")
_PROFILE_OPTIONS = ("--profile", "--workflow-profile")


def snakemake_arguments(arguments: list[str]) -> list[str]:
    """Return the user's arguments, with paths in place of shipped configs' and profiles' names."""
    resolved = ["--snakefile", str(workflow_root() / "Snakefile")]
    option = ""  # The option that the next value belongs to.
    for argument in arguments:
        if argument.startswith("-"):
            option, equals, value = argument.partition("=")
            resolved.append(f"{option}={_shipped(option, value)}" if equals else argument)
        else:
            resolved.append(_shipped(option, argument))
            option = "" if option in _PROFILE_OPTIONS else option  # They take one value.
    return resolved


def _shipped(option: str, name: str) -> str:
    """Return the path of a shipped config or profile, unless the user has one of that name."""
    root = workflow_root()
    if option in _CONFIG_OPTIONS and not Path(name).is_file():
        candidates = [root / name, root / "config" / name, root / "config" / f"{name}.yaml"]
        return str(next((path for path in candidates if path.is_file()), name))
    if option in _PROFILE_OPTIONS and not Path(name).exists():
        candidates = [root / name, root / "profiles" / name]
        return str(next((path for path in candidates if path.is_dir()), name))
    return name


def run_workflow(arguments: list[str]) -> int:
    """Replace this process by Snakemake, which then gets the signals and sets the exit status."""
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(arguments)])
