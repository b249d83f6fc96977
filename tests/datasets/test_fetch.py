import gzip
import hashlib
import os
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from studies import ROOT

from symclass.datasets.builtin import MAKERS
from symclass.datasets.load import load_dataset
from symclass.datasets.source import Source, cached_path, read_manifest
from symclass.errors import StudyError
from symclass.study.jobs.fetch import RETRIES, fetch

GOOD = gzip.compress(b"a\tb\ttarget\n1\t2\t0\n3\t\t1\n5\t6\t1\n")
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 99\n"
DIGEST = hashlib.sha256(GOOD).hexdigest()
VOTE = Source("vote", "pmlb", cached_path("pmlb", "vote"), DIGEST, 2, 2, 2, size=len(GOOD))
BUILTIN = read_manifest(ROOT / "config/builtin.tsv", "builtin")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)


@pytest.fixture
def server():
    """Gives each of its `answers` (status, body, promised length) in turn, then the last again."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, *length = mock.answers[min(len(mock.paths), len(mock.answers) - 1)]
            mock.paths.append(self.path)
            self.send_response(status)
            self.send_header("Content-Length", str(length[0] if length else len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.paths, mock.url = [], f"http://127.0.0.1:{mock.server_port}/datasets/"
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        yield mock
        mock.shutdown()


def left_behind():
    return list(Path("resources/pmlb").rglob("*"))


def test_a_download_is_retried_kept_unchanged_and_loaded_by_pmlb(server):
    server.answers = [(503, b""), (200, GOOD[:9]), (200, GOOD)]
    fetch(VOTE, server.url)
    assert server.paths == ["/datasets/vote/vote.tsv.gz"] * 3
    assert Path(VOTE.path).read_bytes() == GOOD
    dataset = load_dataset(VOTE)
    assert (dataset.matrix.tolist(), dataset.labels.tolist()) == ([[1, 2], [5, 6]], [0, 1])


@pytest.mark.parametrize(
    ("answer", "message", "requests"),
    [
        ((404, b""), "vote is gone", 1),
        ((503, b""), r"unreachable \(503", RETRIES + 1),
        ((200, POINTER), "Git LFS pointer", 1),
        ((200, GOOD[:9]), "truncated: it has 9 of", RETRIES + 1),
        ((200, GOOD[:9], len(GOOD)), "truncated: the connection broke", RETRIES + 1),
        ((200, GOOD + b"!"), "SHA-256 differs", RETRIES + 1),
    ],
)
def test_each_bad_answer_has_its_own_error_and_leaves_nothing(server, answer, message, requests):
    server.answers = [answer]
    with pytest.raises(StudyError, match=message):
        fetch(VOTE, server.url)
    assert len(server.paths) == requests
    assert not left_behind()


def test_a_host_that_does_not_listen_is_unreachable():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(StudyError, match=r"unreachable \(ConnectionError"):
            fetch(VOTE, f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert not left_behind()


@pytest.mark.parametrize(
    ("content", "message"), [(POINTER, "LFS"), (GOOD[:9], "truncated")], ids=["pointer", "cut"]
)
def test_a_bad_file_in_a_folder_or_the_cache_is_named(content, message):
    with pytest.raises(StudyError, match="no file copy/vote/vote"):
        fetch(VOTE, "copy")
    original = Path("copy/vote/vote.tsv.gz")
    original.parent.mkdir(parents=True)
    original.write_bytes(content)
    with pytest.raises(StudyError, match=f"{original} .*{message}"):
        fetch(VOTE, "copy")
    assert not left_behind()
    original.write_bytes(GOOD)
    fetch(VOTE, "copy")
    Path(VOTE.path).write_bytes(content)
    with pytest.raises(StudyError, match=f"{VOTE.path} .*{message}"):
        load_dataset(VOTE)


def test_sources_are_tried_in_order_and_each_failure_is_told(server):
    server.answers = [(200, POINTER)]
    with pytest.raises(StudyError, match=r"(?s)LFS pointer.*no file copy/.*add another") as caught:
        fetch(VOTE, [server.url, "copy"])
    assert "git lfs pull" not in str(caught.value)
    Path("copy/vote").mkdir(parents=True)
    Path("copy/vote/vote.tsv.gz").write_bytes(GOOD)
    fetch(VOTE, [server.url, "copy", server.url])
    assert (Path(VOTE.path).read_bytes(), len(server.paths)) == (GOOD, 2)


def test_a_download_is_as_readable_as_any_new_file(server):
    server.answers = [(200, GOOD)]
    before = os.umask(0o022)
    try:
        fetch(VOTE, server.url)
    finally:
        os.umask(before)
    assert Path(VOTE.path).stat().st_mode & 0o777 == 0o644


def loaded(source, origin=""):
    fetch(source, str(origin))
    dataset = load_dataset(source)
    assert (*dataset.matrix.shape, len(set(dataset.y))) == (
        source.rows,
        source.features,
        source.classes,
    )
    return dataset


def test_built_in_datasets_match_their_pins_and_definitions():
    assert BUILTIN.keys() == MAKERS.keys()
    datasets = {name.removeprefix("builtin_"): loaded(source) for name, source in BUILTIN.items()}
    np.testing.assert_array_equal(datasets["wine"].matrix, load_wine().data)
    assert Counter(datasets["balance_scale"].labels) == {"left": 288, "right": 288, "balanced": 49}
    assert datasets["parity"].labels[[0b00000, 0b00100, 0b10100]].tolist() == [0, 1, 0]
    assert datasets["multiplexer"].labels[[0b10_0010, 0b10_1101, 0b00_1000]].tolist() == [1, 0, 1]


@pytest.mark.parametrize("name", ["penguins", "parity5+5"])
def test_pmlb_files_match_the_manifest(pmlb_folder, name):
    loaded(read_manifest(ROOT / "config/pmlb.tsv", "pmlb")[name], pmlb_folder)
