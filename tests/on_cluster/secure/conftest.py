"""A second cluster, with Kerberos, two nameservices and a key server. Its daemons get stopped."""

import os
import re
from contextlib import contextmanager

import pytest
from conftest import ROOT, require

from fastdoopy import storage
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.hdfs import reading, writing

from ..conftest import STATE, running_cluster, shell

SECURE_STATE = STATE.with_name(f"{STATE.name}-secure")
AS_SUPERUSER = "env", f"KRB5CCNAME=FILE:{SECURE_STATE}/run/kdc/hadoop.ticket"


@pytest.fixture(scope="package")
def cluster():
    require("kinit")
    with running_cluster(SECURE_STATE, "--secure") as environment:
        yield environment


@pytest.fixture(autouse=True)
def slow_daemons(monkeypatch):
    """On a busy machine, a restarted daemon may take long to be heard of."""
    for module in (reading, writing):
        monkeypatch.setattr(module, "SHORT_WAIT", 120)


@pytest.fixture
def second(hdfs):
    """A folder on the second nameservice, which has one NameNode and is named by its address."""
    address = hadoop_conf.load({})["dfs.namenode.rpc-address.beta"]
    with storage.scratch_folder(f"hdfs://{address}/user/analyst") as folder:
        yield folder


@contextmanager
def stopped(kind, *numbers):
    try:
        for number in numbers:
            shell(ROOT / "cluster" / kind, "stop", number)
        yield
    finally:
        for number in reversed(numbers):
            shell(ROOT / "cluster" / kind, "start", number)


@contextmanager
def audited(operation):
    """Gives a list that, afterwards, has the user and the path of each call to a NameNode."""
    calls = []
    with open(SECURE_STATE / "run/launcher.log", errors="replace") as log:
        log.seek(0, os.SEEK_END)
        yield calls
        calls += re.findall(rf"ugi=([^\t]*)\t[^\t]*\tcmd={operation}\tsrc=([^\t]*)", log.read())
