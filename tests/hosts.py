"""The real programs that run exports. A test skips where its program is absent."""

import contextlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest


def program(name):
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    found = shutil.which(name, path=os.pathsep.join([*debian, os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


def quoted(text, mark):
    return mark + str(text).replace(mark, 2 * mark) + mark


def table_script(frame, name):
    """SQL that makes a table, in which each column has the type of the frame's."""
    kinds = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}
    types = [kinds.get(dtype.kind, "TEXT") for dtype in frame.dtypes]
    columns = ", ".join(quoted(c, '"') + f" {kind}" for c, kind in zip(frame, types, strict=True))

    def cell(value):
        plain = isinstance(value, bool | int | float)
        return "NULL" if pd.isna(value) else repr(value) if plain else quoted(value, "'")

    rows = zip(*(frame[column].tolist() for column in frame), strict=True)
    values = ", ".join(f"({', '.join(map(cell, row))})" for row in rows)
    name = quoted(name, '"')
    return f"CREATE TEMPORARY TABLE {name} ({columns}); INSERT INTO {name} VALUES {values};"


def in_sqlite(script, query):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        return pd.read_sql(query, connection)


def in_duckdb(script, query):
    duckdb = pytest.importorskip("duckdb")
    with duckdb.connect(config={"threads": 1}) as connection:
        found = connection.execute(script).execute(query)
        return pd.DataFrame(found.fetchall(), columns=[column[0] for column in found.description])


@contextlib.contextmanager
def postgresql():
    """A server of our own, on a socket in a temporary folder. Yields a function like the above."""
    initdb, pg_ctl, psql = map(program, ("initdb", "pg_ctl", "psql"))
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, **owner)

        def run(*command):
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **owner)

        def in_postgresql(script, query):
            command = [psql, "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", folder, "-U", "tests"]
            text = f"{script}\nSELECT json_agg(found) FROM ({query}) AS found;"
            done = subprocess.run(
                [*command, "postgres"], input=text.encode(), capture_output=True, env=environment
            )
            assert done.returncode == 0, done.stderr.decode()
            return pd.DataFrame(json.loads(done.stdout))

        environment = {"PGCLIENTENCODING": "UTF8", "PGTZ": "Asia/Kolkata"}
        run(initdb, "-D", "db", "-U", "tests", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        run(pg_ctl, "-D", "db", "-l", "log", "-o", f"-k {folder} -h '' -F", "-w", "start")
        try:
            yield in_postgresql
        finally:
            run(pg_ctl, "-D", "db", "-m", "immediate", "stop")


def database(name):
    """A context that gives a function of a script and a query."""
    runners = {"sqlite": in_sqlite, "duckdb": in_duckdb}
    return postgresql() if name == "postgresql" else contextlib.nullcontext(runners[name])


def filled(workbook, frame):
    """An exported workbook, with a frame's cells typed in under the headers that it has."""
    book = openpyxl.load_workbook(io.BytesIO(workbook))
    sheet = book["data"]
    for header in sheet[1]:
        if header.value == "prediction":
            break
        for row, value in enumerate(frame[header.value].tolist(), 2):
            cell = sheet.cell(row, header.column, None if pd.isna(value) else value)
            if isinstance(value, str):
                cell.data_type = "s"
    return book


def recalculated(books, folder):
    """The sheet `data` of each workbook, by name, as LibreOffice computes it."""
    soffice, folder = program("soffice"), Path(folder)
    for name, book in books.items():
        book.save(folder / f"{name}.xlsx")
    command = [soffice, f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    command += ["--convert-to", "xlsx", "--outdir", "done", *(f"{name}.xlsx" for name in books)]
    subprocess.run(command, check=True, cwd=folder, capture_output=True)
    sheets = {}
    for name in books:
        done = openpyxl.load_workbook(folder / "done" / f"{name}.xlsx", data_only=True)
        header, *rows = done["data"].values
        sheets[name] = pd.DataFrame(rows, columns=list(map(str, header)), dtype=object)
    return sheets
