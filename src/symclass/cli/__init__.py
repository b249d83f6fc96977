"""The `symclass` command: parsing its arguments, reporting errors, and starting Snakemake."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from symclass import __version__
from symclass._files import workflow_root
from symclass.cli import verbs
from symclass.cli.verbs import flag
from symclass.errors import OPTION_SPELLING, TableError

_VERBS = {
    "inspect": "show how each column of your table would be read and used, and why",
    "select": "find the best classifier, and a formula, for your table",
    "predict": "predict new rows with a model that select saved",
    "evaluate": "score a saved model on a new table, and measure how far the table has drifted",
    "update": "refit a saved model to a new table, and keep its terms",
    "export": "write a saved model's formula as SQL, a workbook, Python or LaTeX",
    "run": "run a study in the current folder; takes Snakemake's options",
}
_CONFIG_OPTIONS = ("--configfile", "--configfiles")
_PROFILE_OPTIONS = ("--profile", "--workflow-profile")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, by default with the arguments in `sys.argv`, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] == ["run"]:  # Everything after it is Snakemake's, even --help.
        return run_workflow(arguments[1:])
    options = vars(_parser(arguments[:1])[0].parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Labels may lie outside the locale's alphabet.
    spelling = OPTION_SPELLING.set(flag)
    try:
        getattr(verbs, f"run_{options.pop('command')}")(**options)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has gone, as after `| head`.
        # Python flushes the output again on exit, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (TableError, OSError) as error:
        print(f"symclass: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("symclass: There is not enough memory; use fewer rows or columns.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("symclass: Interrupted.", file=sys.stderr)
        return 130
    finally:
        OPTION_SPELLING.reset(spelling)
    return 0


def verb_parsers() -> dict[str, argparse.ArgumentParser]:
    """Return each verb's parser with all its options, for the reference manual."""
    return _parser([verb for verb in _VERBS if verb != "run"])[1]


def _parser(asked: list[str]) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """Return the main parser and each verb's parser. Only the `asked` verbs get their options."""
    parser = argparse.ArgumentParser(
        prog="symclass", description="Classification through evolutionary symbolic regression."
    )
    parser.add_argument("--version", action="version", version=f"symclass {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for verb, summary in _VERBS.items():
        # Abbreviated flags are refused, because a new option could later make one ambiguous.
        subparser = commands.add_parser(verb, help=summary, description=summary, allow_abbrev=False)
        if verb in asked:
            getattr(verbs, f"add_{verb}_arguments")(subparser)
    return parser, commands.choices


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
