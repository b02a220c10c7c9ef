"""One dashboard serves most tests, each of which signs in as a user of its own."""

import itertools
import sys
from pathlib import Path

import pytest
from conftest import require
from dashboard import Server

_numbers = itertools.count()


def define_mappers(folder):
    """Write a job file with mappers that wait for the file `go`, take memory or room, or fail."""
    scripts = {
        "waiting": f'while [ ! -e "{folder}/go" ]; do sleep 0.1; done; exec minimap2 "$@"',
        "greedy": f"exec {sys.executable} -c 'import time; kept = b\"x\" * 2**30; time.sleep(99)'",
        "failing": f'echo "cannot read $PWD/$2, $3 or {folder}/the data/secret-key" >&2; exit 3',
    }
    lines = ["mappers:"]
    for name, script in scripts.items():
        program = folder / f"{name}-mapper"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        lines.append(f'  {name}: {{single: "{program} -a {{index}}/ref {{reads}}",')
        lines.append('    index: "minimap2 -d {index}/ref {reference}"}')
    filling = "sh -c 'head -c 1000000 /dev/zero > $0/ref; sleep 30; exit 3' {index} {reference}"
    lines.append(f'  bulky: {{single: "minimap2 -a {{index}}/ref {{reads}}", index: "{filling}"}}')
    (folder / "mappers.yaml").write_text("\n".join(lines))
    return folder / "mappers.yaml"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    require("minimap2")
    folder = tmp_path_factory.mktemp("dashboard")
    (folder / "sequencer").mkdir()
    options = ["--offer", folder / "sequencer", "--conf", define_mappers(folder)]
    options += ["--job-memory", "900M", "--job-threads", 2]
    with Server(folder, *options, environment={"XDG_CONFIG_HOME": str(folder)}) as running:
        running.set_up()
        yield running
    assert "Traceback" not in running.log


@pytest.fixture
def user(server):
    return server.new_user(f"user{next(_numbers)}")


@pytest.fixture(scope="session")
def sampler(server):
    """A user who has the bundled sample, as `reads` and `reference`."""
    return server.new_user("sampler").add_sample()


@pytest.fixture
def own_server():
    """A dashboard that a test may kill, with one slot for jobs."""
    require("minimap2")
    with Server(".", "--jobs", 1, "--conf", define_mappers(Path.cwd())) as running:
        running.set_up()
        yield running
    assert "Traceback" not in running.log
