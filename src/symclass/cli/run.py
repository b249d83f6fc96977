"""`symclass run`: the workflow that the package carries, run in the current folder."""

import os
import sys
from pathlib import Path

_CONFIG_OPTIONS = ("--configfile", "--configfiles")
_PROFILE_OPTIONS = ("--profile", "--workflow-profile")


def workflow_root() -> Path:
    """The folder of the Snakefile: inside an installed package, or the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def snakemake_arguments(arguments: list[str]) -> list[str]:
    """The user's options, with shipped studies and profiles spelt as paths."""
    resolved, option = ["--snakefile", str(workflow_root() / "Snakefile")], ""
    for argument in arguments:
        if argument.startswith("-"):
            option, equals, value = argument.partition("=")
            resolved.append(f"{option}={_shipped(option, value)}" if equals else argument)
        else:
            resolved.append(_shipped(option, argument))
            option = "" if option in _PROFILE_OPTIONS else option  # They take one value.
    return resolved


def _shipped(option: str, name: str) -> str:
    """`config/paper.yaml`, `paper.yaml` or `paper`, unless the user has a file of that name."""
    root = workflow_root()
    if option in _CONFIG_OPTIONS and not Path(name).is_file():
        candidates = [root / name, root / "config" / name, root / "config" / f"{name}.yaml"]
        return str(next((path for path in candidates if path.is_file()), name))
    if option in _PROFILE_OPTIONS and not Path(name).exists():
        candidates = [root / name, root / "profiles" / name]
        return str(next((path for path in candidates if path.is_dir()), name))
    return name


def run_workflow(arguments: list[str]) -> int:
    """Become Snakemake, so that signals and the exit status are its own."""
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(arguments)])
