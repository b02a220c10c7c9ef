"""`fastdoopy [CONF]`, which stands in for `hadoop jar fastdoopc.jar [CONF]`."""

import dataclasses
import re
from typing import Any

import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.running import running
from fastdoopy.cli.settings import Settings, load_settings
from fastdoopy.cli.tasks import TASKS, TUNING, with_options
from fastdoopy.config.values import as_choice
from fastdoopy.errors import UsageError

DEFAULT = "uc.conf"
_BENCHES = {"map": None, "mapreduce": None, "kmer": "kmers", "bxs": "search"}
_HARMLESS = ("task", "force", "quiet", "bench", "sequence_type")  # where they mean nothing
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


def _run(conf: str, **values: object) -> None:
    """Run a job file: Java properties, as FASTdoopC's, or YAML."""
    from fastdoopy import storage

    settings = with_options(load_settings(conf), values)
    required = ["input", "bench", "output"] if settings.task == "benchmark" else ["input"]
    for key in required:
        if not getattr(settings, key) and settings.task != "codecs":
            raise UsageError(f"{conf}: the key {key} is missing")
    perform, heeded = TASKS.get(settings.task, (_benchmark, {"input", "output"}))
    if task := _task_of_bench(settings):
        heeded = TASKS[task][1] - {"algorithm"}
    for field in dataclasses.fields(Settings):
        if (
            field.name not in (*heeded, *TUNING, *_HARMLESS)
            and getattr(settings, field.name) != field.default
        ):
            raise UsageError(f"{conf}: the task {settings.task} has no use for {field.name}")
    settings = _as_in_hadoop(settings)
    if settings.output:
        storage.make_parent(settings.output)  # as Hadoop does
    perform(settings)


def _as_in_hadoop(settings: Settings) -> Settings:
    """The paths and the engine that FASTdoopC would take the job file to mean."""
    from fastdoopy import storage
    from fastdoopy.storage import hadoop_conf

    conf = hadoop_conf.load(settings.cluster)
    engine = settings.engine
    if (
        not engine
        and settings.task == "benchmark"
        and conf.get("mapreduce.framework.name") == "yarn"
    ):
        engine = "hadoop"
    is_upload = settings.task == "compress" and engine in (None, "local")

    def resolved(path: str) -> str:
        return storage.as_text(path if is_upload else hadoop_conf.on_default(path, conf))

    def listed(values: tuple[str, ...]) -> tuple[str, ...]:
        """Commas separate paths, unless a file has them in its name."""
        return tuple(
            resolved(path.strip())
            for value in values
            for path in (
                _COMMA_OUTSIDE_BRACES.split(value)
                if "," in value and not storage.matches(resolved(value))
                else [value]
            )
            if path.strip()
        )

    others: dict[str, Any] = {
        key: hadoop_conf.on_default(path, conf)
        for key in ("output", "histogram", "patterns", "reference", "work_dir", "truth", "plot")
        if (path := getattr(settings, key))
    }
    return dataclasses.replace(
        settings,
        engine=engine,
        input=listed(settings.input),
        mates=listed(settings.mates),
        **others,
    )


def _task_of_bench(settings: Settings) -> str | None:
    """The command that a benchmark is, unless it is one of FASTdoopC's counts."""
    try:
        return (
            _BENCHES[as_choice(settings.bench or "", _BENCHES)]
            if settings.task == "benchmark"
            else None
        )
    except ValueError as error:
        raise UsageError(f"bench: {error}") from None


def _benchmark(settings: Settings) -> None:
    assert settings.output
    assert settings.bench
    if task := _task_of_bench(settings):
        from fastdoopy import storage

        inputs = storage.expand([*settings.input, *filter(None, [settings.patterns])])
        with storage.create_folder(settings.output, force=settings.force, inputs=inputs) as folder:
            output = f"{folder}/part-r-00000"
            TASKS[task][0](
                dataclasses.replace(settings, output=output, algorithm="bxs", quiet=True)
            )
        return
    with running(settings, "Counting") as how:
        records, bases = fastdoopy.benchmark(
            settings.input,
            settings.output,
            bench=settings.bench,
            sequence_type=settings.sequence_type,
            force=settings.force,
            **how,
        )
    click.echo(f"records\t{records}\nbases\t{bases}")


job_file = click.Command(
    "fastdoopy",
    callback=_run,
    params=[
        click.Argument(["conf"], default=DEFAULT),
        options.force,
        options.threads,
        options.quiet,
        *options.engine,
    ],
    help=_run.__doc__,
)
