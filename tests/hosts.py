"""The real programs that run exports. A test skips where its program is absent."""

import contextlib
import getpass
import io
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest

# `make test-databases` names the two that take too long to install for every run.
DATABASES = os.environ.get("SYMCLASS_DATABASES", "sqlite duckdb postgresql").split()
SHARED_DIALECT = ("sqlite", "duckdb", "postgresql")


class QueryError(Exception):
    """A database's command has refused a query."""


QUERY_ERRORS = QueryError, duckdb.Error, sqlite3.Error, pd.errors.DatabaseError


def program(name):
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    path = shutil.which(name, path=os.pathsep.join([*debian, os.environ["PATH"], "/usr/sbin"]))
    return path or pytest.skip(f"{name} is not installed")


def quoted(text, mark):
    return mark + str(text).replace(mark, 2 * mark) + mark


def table_script(frame, name):
    """SQL that makes a table, in which each column has the type of the frame's."""
    kinds = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}
    types = ["REAL" if t == "float32" else kinds.get(t.kind, "TEXT") for t in frame.dtypes]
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
    with duckdb.connect(config={"threads": 1}) as connection:
        result = connection.execute(script).execute(query)
        return pd.DataFrame(result.fetchall(), columns=[column[0] for column in result.description])


in_sqlite.dialect, in_duckdb.dialect = "sqlite", "duckdb"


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
            text = f"{script}\nSELECT json_agg(result) FROM ({query}) AS result;"
            done = subprocess.run(
                [*command, "postgres"], input=text.encode(), capture_output=True, env=environment
            )
            if done.returncode:
                raise QueryError(done.stderr.decode())
            return pd.DataFrame(json.loads(done.stdout))

        in_postgresql.dialect = "postgresql"
        environment = {"PGCLIENTENCODING": "UTF8", "PGTZ": "Asia/Kolkata"}
        run(initdb, "-D", "db", "-U", "tests", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        run(pg_ctl, "-D", "db", "-l", "log", "-o", f"-k {folder} -h '' -F", "-w", "start")
        try:
            yield in_postgresql
        finally:
            run(pg_ctl, "-D", "db", "-m", "immediate", "stop")


@contextlib.contextmanager
def mariadb():
    """A server of our own, on a socket in a temporary folder."""
    import pymysql

    def in_mariadb(script, query):
        with connect() as connection, connection.cursor() as cursor:
            cursor.execute("SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,REAL_AS_FLOAT'")
            cursor.execute(f"USE test; {script.replace(' TIMESTAMP', ' DATETIME(6)')}")
            while cursor.nextset():
                pass
            cursor.execute("SET sql_mode = DEFAULT")
            try:
                cursor.execute(query)
            except pymysql.MySQLError as error:
                raise QueryError(error) from error
            return pd.DataFrame(cursor.fetchall(), columns=[c[0] for c in cursor.description])

    def connect():
        several = pymysql.constants.CLIENT.MULTI_STATEMENTS
        return pymysql.connect(unix_socket=f"{folder}/socket", client_flag=several)

    in_mariadb.dialect = "mysql"
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-defaults", f"--datadir={folder}/db", f"--user={getpass.getuser()}"]
        subprocess.run([program("mariadb-install-db"), *options], check=True, capture_output=True)
        options += [f"--socket={folder}/socket", "--skip-networking", "--skip-grant-tables"]
        options += ["--character-set-server=utf8mb4"]
        with subprocess.Popen([program("mariadbd"), *options], stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not Path(folder, "socket").exists():
                    time.sleep(0.1)
                with connect() as connection, connection.cursor() as cursor:
                    cursor.execute("CREATE OR REPLACE DATABASE test CHARACTER SET utf8mb4")
                yield in_mariadb
            finally:
                server.kill()


@contextlib.contextmanager
def spark():
    """Spark on one local thread. DuckDB makes the table, and hands it over as Parquet."""
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    def in_spark(script, query):
        with duckdb.connect() as connection:
            [(name,)] = connection.execute(script).execute("SHOW TABLES").fetchall()
            path = tempfile.mkdtemp(dir=folder) + "/table.parquet"
            connection.table(quoted(name, '"')).write_parquet(path)
        session.read.parquet(path).createOrReplaceTempView(quoted(name, "`"))
        try:
            result = session.sql(query)
            return pd.DataFrame(map(tuple, result.collect()), columns=result.columns)
        except PySparkException as error:
            raise QueryError(error) from error

    in_spark.dialect = "spark"
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": folder,
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield in_spark


def database(name):
    """A context that gives a function of a script and a query."""
    runners = {"sqlite": in_sqlite, "duckdb": in_duckdb}
    servers = {"postgresql": postgresql, "mariadb": mariadb, "spark": spark}
    return servers[name]() if name in servers else contextlib.nullcontext(runners[name])


def filled(workbook, frame):
    """An exported workbook, with a frame's cells typed in under the headers that it has."""
    book = openpyxl.load_workbook(io.BytesIO(workbook))
    sheet = book["data"]
    for header in sheet[1]:
        if header.value == "prediction":
            break
        # A formula that reads no column has one to type anything in.
        values = frame[header.value].tolist() if header.value in frame else range(len(frame))
        for row, value in enumerate(values, 2):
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
