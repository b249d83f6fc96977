"""The `symclass` command.

Each verb is a module with the functions `add_options(parser)` and `run(**options)`. A verb's module
is imported only when that verb is used, and slow imports wait until `run`, so help appears at once.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from symclass import __version__
from symclass._errors import OPTION_SPELLING
from symclass.cli.options import flag
from symclass.tables.errors import TableError

_VERBS = {
    "inspect": "show how each column of your table would be read and used, and why",
    "select": "find the best classifier, and a formula, for your table",
    "predict": "predict new rows with a model that select saved",
    "evaluate": "score a saved model on a new table, and measure how far the table has drifted",
    "update": "refit a saved model to a new table, and keep its terms",
    "export": "write a saved model's formula as SQL, a workbook, Python or LaTeX",
    "run": "run a study in the current folder; takes Snakemake's options",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, by default with the arguments in `sys.argv`, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] == ["run"]:  # Everything after it is Snakemake's, even --help.
        from symclass.cli.run import run_workflow

        return run_workflow(arguments[1:])
    options = vars(_parser(arguments[:1])[0].parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Labels may lie outside the locale's alphabet.
    spelling = OPTION_SPELLING.set(flag)
    try:
        import_module(f"symclass.cli.{options.pop('command')}").run(**options)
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
            import_module(f"symclass.cli.{verb}").add_options(subparser)
    return parser, commands.choices
