"""The data folder of every release keeps working.

Never remake those in data/dashboard, or edit a released migration: users hold folders like them.
"""

import shutil
import sqlite3
from contextlib import closing

import pytest
from conftest import DATA
from dashboard import Client, Server

RELEASES = sorted((DATA / "dashboard").iterdir())
PARTS_OF_THE_SCHEMA = """
    select tbl_name, field.name, lower(field.type), field."notnull", field.pk
    from sqlite_master, pragma_table_info(tbl_name) as field
    union select tbl_name, name, type, null, null from sqlite_master
"""


def database_of(server):
    return closing(sqlite3.connect(server.data / "dashboard.sqlite3"))


def schema_of(server):
    with database_of(server) as database:
        return set(database.execute(PARTS_OF_THE_SCHEMA))


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_the_data_folder_of_a_release_opens(release):
    server = Server("old")
    shutil.copytree(release, server.data)
    with database_of(server) as database:
        database.executescript((release / "dashboard.sql").read_text())
    (data_set,) = (f"data/{each.name}/" for each in release.glob("data-sets/*"))
    (run,) = (f"runs/{each.name}/" for each in release.glob("runs/*"))
    (hits,) = release.glob("runs/*/results/hits.tsv")

    with server, Server("new") as new:
        assert schema_of(server) == schema_of(new)
        user = Client(server.url, "root")
        user.sign_in()
        assert "5 pairs" in user.text(data_set)
        assert user.results(run) == {"hits.tsv": hits.read_bytes()}
        again = user.run("search", data_set, product=0, patterns="ACG")
        assert user.results(again) == user.results(run)
    assert "Traceback" not in server.log
