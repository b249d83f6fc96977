"""The job that downloads, copies or generates one dataset.

A file that fails its checksum is never stored.
"""

import gzip
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import pooch
import requests

from symclass._files import write_atomically
from symclass.datasets.source import LFS_POINTER, Source
from symclass.errors import StudyError

TIMEOUT_SECONDS = 30
RETRIES = 3
_ADVICE = (
    "Try again later, or add another copy to the list `pmlb_source`: a URL or a folder that holds "
    "NAME/NAME.tsv.gz, such as the resources/pmlb/ of anyone who has run a study. Files are "
    "checked against their SHA-256, so any copy is safe. The targets `restore` and `rebuild` need "
    "no data."
)


def preload(arguments: dict[str, Any]) -> None:
    """Import the generators of the built-in datasets, if the job needs them."""
    if arguments["source"]["kind"] == "builtin":
        import_module("symclass.datasets.builtin")


def run(arguments: dict[str, Any]) -> None:
    """Put the dataset into resources/."""
    fetch(Source(**arguments["source"]), arguments["pmlb_source"])


def fetch(source: Source, pmlb_source: str | Sequence[str]) -> None:
    """Write a verified copy of a dataset to `source.path`, or raise StudyError.

    `pmlb_source` is one or more URLs or folders in PMLB's layout, which are tried in order.
    """
    path = Path(source.path)
    if source.kind == "builtin":
        from symclass.datasets.builtin import builtin_text

        text = _verified(builtin_text(source.name), source, "scikit-learn's copy")
        write_atomically(path, gzip.compress(text, mtime=0))
        return
    problems = []
    for origin in [pmlb_source] if isinstance(pmlb_source, str) else pmlb_source:
        get = _downloaded if origin.startswith(("http://", "https://")) else _copied
        try:
            content = get(source, f"{origin.rstrip('/')}/{source.name}/{path.name}")
        except StudyError as error:
            problems.append(str(error))
        else:
            write_atomically(path, content)
            return
    raise StudyError("\n".join([*problems, _ADVICE]))


def _verified(content: bytes, source: Source, origin: str) -> bytes:
    problem = source.checksum_problem(content)
    if problem:
        raise StudyError(f"Checksum failure for {source.name}: {origin} {problem}.")
    return content


def _copied(source: Source, location: str) -> bytes:
    original = Path(location).expanduser()
    try:
        return _verified(original.read_bytes(), source, str(original))
    except FileNotFoundError:
        raise StudyError(f"There is no file {original}.") from None
    except OSError as error:
        raise StudyError(f"{original} cannot be read: {error.strerror}.") from None


def _downloaded(source: Source, url: str) -> bytes:
    def attempt(url: str, temporary: str, _pooch: pooch.Pooch) -> None:
        """Download the file once, and check it."""
        # pooch retries after a RequestException or a ValueError. A StudyError is final.
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, temporary, None)
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code in (404, 410):
                status = error.response.status_code
                raise StudyError(f"{source.name} is gone: {url} answers {status}.") from None
            raise
        except requests.exceptions.ChunkedEncodingError:
            raise ValueError("is truncated: the connection broke") from None
        problem = source.checksum_problem(Path(temporary).read_bytes())
        if problem == LFS_POINTER:  # Another attempt would get the same pointer.
            raise StudyError(f"Checksum failure for {source.name}: {url} {problem}.")
        if problem:
            raise ValueError(problem)

    try:
        # pooch makes files that only their owner can read, so it must not write to the cache.
        with tempfile.TemporaryDirectory() as folder:
            cache = pooch.Pooch(
                folder, "", {"data": source.sha256}, {"data": url}, retry_if_failed=RETRIES
            )
            return Path(cache.fetch("data", downloader=attempt)).read_bytes()
    except requests.RequestException as error:
        reason = type(error).__name__ if error.response is None else error.response.status_code
        raise StudyError(f"{url} is unreachable ({reason}, {RETRIES + 1} attempts).") from None
    except ValueError as error:
        raise StudyError(f"Checksum failure for {source.name}: {url} {error}.") from None
