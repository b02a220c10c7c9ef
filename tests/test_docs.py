"""The manual's commands and code, the examples, and the architecture that it describes."""

import ast
import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import oracle
import pytest
import texts
from conftest import ROOT, require, rows, save

import fastdoopy

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CHANGELOG = ROOT / "CHANGELOG.md"
RUNNABLE = re.compile(r"^```(console|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND_AND_OUTPUT = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
LAYERS = [
    {"errors"},
    {"kernels", "config"},
    {"runtime"},
    {"storage"},
    {"records"},
    {"references"},
    {"codecs"},
    {"containers"},
    {"reading"},
    {"writing", "reports"},
    {"adapters"},
    {"engines"},
    {"jobs"},
    {"commands"},
    {"cli"},
    {"web"},
]


def run_page(page):
    """Where a page shows what a command prints, it must print that. "..." stands for any text."""
    for folder in ("examples", "conf", "tests"):
        os.symlink(ROOT / folder, folder)
    namespace = {"__name__": "page"}
    for language, code in RUNNABLE.findall(page.read_text()):
        if language == "python":
            exec(code, namespace)
            continue
        for command, shown in COMMAND_AND_OUTPUT.findall(code):
            if command.startswith("cd "):  # each command has a shell of its own
                os.chdir(command.removeprefix("cd "))
                continue
            printed = run_command(command)
            print(printed)
            if shown or page.name == "tutorial.md":
                is_same = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
                assert is_same, f"{command} printed:\n{printed}"


def run_command(command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command],
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},  # in the order of a terminal
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{command} printed:\n{done.stdout}"
    return done.stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if RUNNABLE.search(p.read_text())], ids=lambda p: p.name
)
@pytest.mark.slow
def test_a_pages_commands_and_code_run(page, capfd):
    if page.name == "mapping.md":
        require("minimap2")
    run_page(page)
    assert any(capfd.readouterr())


def test_links_lead_somewhere():
    for page in [*PAGES, CHANGELOG]:
        for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text()):
            text = (page.parent / target).read_text(errors="replace").lower()
            assert not anchor or f"#-{anchor}\n" in text.replace(" ", "-"), (page, target)


def test_this_release_has_its_changelog_and_its_frozen_data_folder():
    latest = re.search(r"^## ([\d.]+) - \d{4}-\d\d-\d\d$", CHANGELOG.read_text(), re.MULTILINE)
    assert latest[1] == fastdoopy.__version__
    assert (ROOT / "tests/data/dashboard" / fastdoopy.__version__).is_dir()


def example(name, *arguments):
    path = ROOT / "examples" / name
    assert len(path.read_text().splitlines()) < 40
    return subprocess.run(
        [sys.executable, path, *arguments], capture_output=True, text=True, check=True
    ).stdout


def test_the_examples():
    reads = texts.reads(200)
    save("in", oracle.clean_text(reads))
    percents = [bases.count(b"G") + bases.count(b"C") for _, bases, _ in reads]
    assert example("custom_job.py", "in") == "".join(
        f"{p}\t{percents.count(p)}\n" for p in sorted(set(percents))
    )
    assert str(oracle.count(reads)) in example("custom_codec.py", "in", "deflate.uc")
    example("embedding.py", "in", "kept.uc")
    assert rows(fastdoopy.open("kept.uc")) == [read for read in reads if b"N" not in read[1]]


def test_imports_point_one_way():
    level = {package: number for number, layer in enumerate(LAYERS) for package in layer}
    source = ROOT / "fastdoopy"
    for path in source.rglob("*.py"):
        package = path.relative_to(source).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if (
                package in level
                and isinstance(node, ast.ImportFrom)
                and node.module.startswith("fastdoopy")
            ):
                for imported in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    if (path, imported) == (source / "commands/serve.py", "web"):
                        continue  # the one way in, which is taken only when that command runs
                    assert imported == package or level[imported] < level[package], (path, imported)
        assert package in level or package.startswith("__")
