import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import oracle
import pytest
import texts
from conftest import COMMAND, ROOT, require, save

import fastdoopy
from fastdoopy.engines.cluster import LOCALITY_JAR
from fastdoopy.engines.hadoop import client, results
from fastdoopy.storage.hdfs import java

from .conftest import UBER, shell, upload

TEXT = texts.fastq(300)
COUNTS = oracle.count(oracle.parse(TEXT))


def application(job_id):
    return shell("yarn", "application", "-status", job_id.replace("job", "application"))


def test_tasks_follow_blocks_and_the_options_reach_yarn(hdfs, cli):
    path = upload(TEXT, f"{hdfs}/reads", 40 << 10)
    status, _, err = cli(
        "count",
        path,
        "--engine=hadoop",
        "--queue=research",
        "--priority=high",
        "--job-name=my $job",
    )
    assert status == 0
    assert "Launched map tasks=2, Data-local map tasks=2" in err
    report = application(err.partition(":")[0])
    for line in (
        "Application-Name : my \\$job",
        "Queue : (root.)?research",
        "Application Priority : 4",
    ):
        assert re.search(line, report)


def test_a_failed_job_exits_with_1_and_leaves_no_output(hdfs, cli):
    fastdoopy.compress(save("in", TEXT), block_size="20K")
    archive = bytearray(Path("in.uc").read_bytes())
    archive[1000] ^= 1
    upload(bytes(archive), f"{hdfs}/bad.uc")
    status, out, err = cli(
        save("uc.conf", f"task=benchmark\nbench=mapreduce\ninput={hdfs}/bad.uc\noutput={hdfs}/out")
    )
    assert (status, out, err.count("\n")) == (1, b"", 1)
    assert "bad.uc: block 0 is damaged" in err
    assert fastdoopy.storage.file_system(hdfs).children(hdfs) == ["bad.uc"]


def test_large_results_come_through_files_and_in_order():
    def numbered_bytes(size):
        yield from (bytes([number]) * size for number in range(3))

    sizes = [results.LARGEST_INLINE // 2, 0, 5]
    work, tasks = fastdoopy.Work("Bytes", numbered_bytes), list(map(fastdoopy.Task, sizes))
    found = fastdoopy.HadoopEngine(conf=UBER).run_tasks(work, tasks)
    assert list(found) == [each for size in sizes for each in numbered_bytes(size)]


def test_a_refused_job_says_why(hdfs, cli):
    status, _, err = cli("count", upload(TEXT, f"{hdfs}/in"), "--engine=hadoop", "--queue=absent")
    assert status == 1
    assert "unknown queue" in err


def test_a_signal_kills_the_job(hdfs):
    arguments = ["count", upload(TEXT, f"{hdfs}/in", 2048), "--engine=hadoop", "--job-name=doomed"]
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        while not (
            found := re.search(r"(application_\w+)\s+doomed", shell("yarn", "application", "-list"))
        ):
            assert process.poll() is None
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 143
    assert "Final-State : KILLED" in application(found[1])


def test_the_configuration_does_not_grow_with_the_blocks(hdfs, monkeypatch):
    sizes = []

    def measure(submission, keys, arguments, folder):
        sizes.append((len(f"{keys} {arguments}"), os.path.getsize(f"{folder}/fastdoopy-plan")))
        raise KeyboardInterrupt

    monkeypatch.setattr(client.Submission, "__init__", measure)
    for split_size in (1 << 20, 7):
        with pytest.raises(KeyboardInterrupt):
            fastdoopy.count(
                upload(TEXT, f"{hdfs}/in"), engine=fastdoopy.HadoopEngine(split_size=split_size)
            )
    assert sizes[1] == pytest.approx(sizes[0], abs=8)


def test_nodes_with_nothing_installed(hdfs, monkeypatch):
    """It follows docs/clusters.md, but copies our package rather than compile it again."""
    require("micromamba")
    version = sysconfig.get_python_version()
    shell(
        "micromamba",
        "create",
        "--quiet",
        "--yes",
        "--prefix",
        Path("env").absolute(),
        "-c",
        "conda-forge",
        f"python={version}",
        "pip",
    )
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pip = ["env/bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
    shell(*pip, *project["dependencies"])
    shutil.copytree(ROOT / "fastdoopy", f"env/lib/python{version}/site-packages/fastdoopy")
    shell("tar", "-cf", "env.tar", "-C", "env", ".")
    shell("rm", "-rf", "env")
    path = upload(TEXT, f"{hdfs}/in")
    monkeypatch.setattr(sys, "executable", "/absent/python")
    with pytest.raises(
        fastdoopy.JobError, match="cannot run fastdoopy with /absent/python; see --environment"
    ):
        fastdoopy.count(path, engine="hadoop", conf={"mapreduce.map.maxattempts": "2"})
    assert fastdoopy.count(path, engine="hadoop", conf=UBER, environment="env.tar") == COUNTS


@pytest.mark.parametrize("built", [LOCALITY_JAR, java.JAR], ids=os.path.basename)
def test_the_jar_is_built_from_its_source(built):
    sources = Path(built).parent.glob("*.java")
    classpath = shell("hadoop", "classpath").strip()
    shell("javac", "--release", "8", "-proc:none", "-d", "new", "-cp", classpath, *sources)
    with zipfile.ZipFile(built) as jar:
        jar.extractall("old")
    old, new = (
        shell("javap", "-p", "-c", *sorted(Path(each).rglob("*.class"))) for each in ("old", "new")
    )
    assert re.sub(r"#\d+\s*", "", old) == re.sub(r"#\d+\s*", "", new)


def test_the_manuals_first_job():
    (script,) = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.DOTALL)
    os.symlink(ROOT / "examples", "examples")
    printed = shell("bash", "-ec", f'PATH="$0:$PATH"\n{script}', Path(sys.executable).parent)
    assert printed.count(f"A\t{fastdoopy.count('examples/sample.fastq.gz')['A']}\n") == 2
