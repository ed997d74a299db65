"""What differs on Windows, played out here."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PureWindowsPath

from skillrag import index
from skillrag.storage.database import sqlite_uri


def test_piped_output_holds_any_alphabet_whatever_the_code_page(tmp_path):
    (tmp_path / "leave.txt").write_text("Отпуск: 年假 lasts thirty days.", "utf-8")
    index(tmp_path / "leave.txt", name="c")
    command = [sys.executable, "-m", "skillrag", "search", "thirty", "--collection", "c"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Отпуск: 年假" in output.decode()


def test_sqlite_opens_a_file_on_a_network_share(tmp_path):
    assert sqlite_uri(PureWindowsPath(r"C:\my home\a.db")) == "file:///C:/my%20home/a.db"
    # Elsewhere two leading slashes mean one, so a share can stand for a real folder.
    share = PureWindowsPath(f"/{(tmp_path / 'a.db').as_posix()}")
    with closing(sqlite3.connect(sqlite_uri(share), uri=True)) as connection:
        connection.execute("CREATE TABLE t (x)")
    assert (tmp_path / "a.db").exists()
