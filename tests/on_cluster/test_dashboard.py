"""A dashboard that keeps its archives on HDFS, and runs jobs on Hadoop."""

import gzip

from conftest import require, save
from dashboard import Server, id_in, mates

from fastdoopy import storage

from .conftest import UBER


def test_archives_on_hdfs_and_a_job_on_hadoop(hdfs):
    require("minimap2")
    failing = {
        "mappers.failing.index": "minimap2 -d {index}/ref {reference}",
        "mappers.failing.single": "false {index} {reads}",
        "mapreduce.am.max-attempts": 1,
    }
    conf = save("lab.conf", "".join(f"{key}={value}\n" for key, value in (UBER | failing).items()))
    options = ["--archives", f"{hdfs}/lab", "--engines", "local,hadoop", "--conf", conf]
    reads, others = mates(300)
    with Server(".", *options, data="data") as server:
        user = server.set_up()
        genome = b">chr\n" + b"".join(reads.splitlines()[1::4])
        files = {"gut 1_R1.fq": reads, "gut 1_R2.fq": others, "genome.fa": genome}
        pairs, reference = user.upload(files)
        assert storage.exists(archive := f"{hdfs}/lab/{id_in(pairs)}/gut 1.uc")
        assert not list(server.data.rglob("*.uc"))
        assert user.get(f"{pairs}files/1/text/").content == others
        assert len(user.get(f"{pairs}archive/").content) == storage.size(archive)

        there, here = (user.run("stats", pairs, engine=engine) for engine in ("hadoop", "local"))
        assert "--engine hadoop" in user.text(there)
        assert user.state_of(there) == "done", user.text(there)
        assert user.results(there) == user.results(here) != {}

        mapping = {"reference": id_in(reference), "mapper": "minimap2"}
        runs = [
            there,
            user.run("bin", pairs, engine="local"),
            user.run("search", pairs, engine="local", product=3, patterns="GAATTC"),
            user.run("align", pairs, engine="local", **mapping),
        ]
        for run in runs:
            assert user.state_of(run) == "done", user.text(run)
            for name, content in user.results(run).items():
                text = gzip.decompress(content) if name.endswith(".bam") else content
                assert b"hdfs:" not in text, name
        for path in (*runs, pairs, f"{pairs}report/"):
            assert "hdfs:" not in user.get(path).text

        assert "Launched map tasks" not in user.text(there)

        # The fixture checks that this leaves no work folder.
        failed = user.run("align", reference, engine="hadoop", **mapping | {"mapper": "failing"})
        assert "false exited with status 1" in user.text(failed)

        user.post(f"{pairs}delete/")
        assert not storage.exists(archive)
    assert "Traceback" not in server.log
