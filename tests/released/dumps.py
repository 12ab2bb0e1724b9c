"""A database as plain SQL, and back."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg

from sync.sandbox.binaries import find


def dump(environment):
    if url := environment.get("DATABASE_URL"):
        command = [find("pg_dump"), "--inserts", "--no-owner", "--no-privileges", url]
        lines = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.splitlines()
        # Only psql understands these.
        lines = [line for line in lines if not line.startswith(("\\restrict", "\\unrestrict"))]
    else:
        with _sqlite(environment) as database:
            lines = list(database.iterdump())
    return "\n".join(lines) + "\n"


def load(environment, sql):
    if url := environment.get("DATABASE_URL"):
        with psycopg.connect(url, client_encoding="utf-8") as database:
            database.execute(sql)
    else:
        with _sqlite(environment) as database:
            database.executescript(f"PRAGMA journal_mode=WAL; {sql}")


def _sqlite(environment):
    folder = Path(environment["FLEETUI_DATA_DIR"])
    folder.mkdir(exist_ok=True)
    return closing(sqlite3.connect(folder / "fleetui.sqlite3"))
