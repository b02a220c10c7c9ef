"""What a newcomer meets in a shell: the help of each command, and the Tab key."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import require, save

from fastdoopy.cli.parsing import click_command, typed_arguments
from fastdoopy.commands import command_names, load_command

# Each script prints what its shell offers for the line in $LINE.
PRESS_TAB = {
    "bash": """
        eval "$(fastdoopy --completion bash)"
        compopt() { echo "$2"; }  # "default" leaves it to bash, which lists files
        read -ra COMP_WORDS <<< "$LINE"
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _fastdoopy_completion fastdoopy
        echo "${COMPREPLY[@]}"
    """,
    "fish": 'fastdoopy --completion fish | source; complete --do-complete "$LINE" | cut -f 1',
}


@pytest.mark.parametrize("name", command_names())
def test_the_help_has_an_example_that_the_command_accepts(cli, name):
    example = cli(name, "--help").out.decode().split("\nExample:\n")[1].splitlines()[0]
    program, first, *arguments = shlex.split(example)
    assert (program, first) == ("fastdoopy", name)
    command = load_command(name)
    typed = click_command(command).make_context(name, arguments).params
    assert typed_arguments(command, typed)


def test_the_help_keeps_the_options_for_clusters_apart(cli):
    own, _, rest = cli("compress", "--help").out.partition(b"\nRunning:\n")
    running, _, cluster = rest.partition(b"\nOn a cluster:\n")
    assert b"--codec" in own
    assert b"--threads" in running
    for option in (b"--engine", b"--queue", b"--split-size", b"--replication"):
        assert option in cluster
        assert option not in own + running
    assert b"cluster" not in cli("info", "--help").out


def offered(shell, line):
    require(shell)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LINE": line, "XDG_DATA_HOME": os.getcwd()}
    command = [shell, "-c", PRESS_TAB[shell]]
    return subprocess.check_output(command, env=environment, text=True).split()


@pytest.mark.parametrize("shell", PRESS_TAB)
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fastdoopy comp", ["compare", "compress"]),
        ("fastdoopy search in.uc --mis", ["--mismatches"]),
        ("fastdoopy count in.uc --engine s", ["spark"]),
        ("fastdoopy compress in.fq --codec col", ["columnar", "columnar-max"]),
    ],
)
def test_tab_completes_words(shell, line, words):
    assert offered(shell, line) == words


def test_tab_completes_files():
    save("reads.uc", "")
    assert offered("fish", "fastdoopy count rea") == ["reads.uc"]
    assert offered("bash", "fastdoopy compress in.fq -o rea") == ["default"]
