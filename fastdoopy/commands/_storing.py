"""Makes the archives that `compress` has planned, and checks those that are there already."""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._referencing import CopyKeeper, summarise, with_reference
from fastdoopy.commands._runs import Outcome, failure, for_each
from fastdoopy.config.options import ON_A_CLUSTER, Flag, Force, Input, Number, Size, Traits
from fastdoopy.config.units import format_count, format_size, parse_size
from fastdoopy.containers import Archive
from fastdoopy.containers.uc.placing import Placing
from fastdoopy.containers.uc.writer import BlockSettings, Compression
from fastdoopy.engines import EngineOptions, LocalEngine, choose_engine
from fastdoopy.errors import DamageError, FastdoopyError, MismatchError, StorageError, UsageError
from fastdoopy.reading.checksums import ChecksumLists
from fastdoopy.reading.files import Files
from fastdoopy.reading.inputs import Found
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.reading.sources import Hashing, compare, open_sources
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.runtime.progress import NO_GAUGE, Gauge
from fastdoopy.writing.archives import Archiving, Destination
from fastdoopy.writing.sinks import BlockSize, CodecChoice

_ON_HDFS: Traits = {"is_tuning": True, "section": ON_A_CLUSTER}

log = logging.getLogger(__name__)


class CompressOptions(EngineOptions, total=False):
    """`compress` and `compress_all` take these keywords."""

    codec: CodecChoice
    block_size: BlockSize
    reference: Annotated[
        storage.Path | None,
        Input("Store reads as places in this genome, which takes less room.", metavar="FASTA"),
    ]
    no_embed: Annotated[
        bool,
        Flag(
            "Put the reference beside the archives, and not in each.",
            default=False,
            is_for_shell=True,
        ),
    ]
    md5: Annotated[bool, Flag("Store the MD5 of each file, and of its text.", default=False)]
    verify: Annotated[
        bool,
        Flag("Decode and compare each block before writing it.", default=True, is_for_shell=True),
    ]
    allow_lossy: Annotated[
        bool, Flag("Keep blocks that an external codec altered.", default=False, is_for_shell=True)
    ]
    replication: Annotated[int | None, Number("The copies that HDFS keeps.", **_ON_HDFS)]
    hdfs_block_size: Annotated[
        int | str | None, Size("The size of its blocks on HDFS.", **_ON_HDFS)
    ]
    force: Force


class PlannedArchive(NamedTuple):
    """A planned archive is the files of one sample, and the path at which to store them."""

    members: tuple[Found, ...]
    output: str
    alternatives: tuple[str, ...] = ()
    """These archives would hold the same files, had they been grouped in the other way."""


def store(
    plan: Sequence[PlannedArchive], options: CompressOptions, may_keep: bool
) -> list[Outcome[Compression]]:
    """Make some archives. With `may_keep`, one that exists is compared with its sources instead."""
    return _Run(plan, options, may_keep).store()


class _Deferred(NamedTuple):
    """This work on one archive is left to the tasks of a cluster."""

    archiving: Archiving
    exists: bool
    """The archive is there, and is only to be compared with its sources."""


class _Run:
    """It makes the archives of one plan. A sample's `source` is its place in that plan."""

    def __init__(
        self, plan: Sequence[PlannedArchive], options: CompressOptions, may_keep: bool
    ) -> None:
        self._plan, self._may_keep, self._md5 = plan, may_keep, options["md5"]
        paths = [tuple(member.path for member in each.members) for each in plan]
        self._reads = ReadSet.of_files(paths, Codecs.of(options))
        self._engine, self._progress = choose_engine(options), options.get("progress")
        self._threads = thread_count(self._engine.threads)
        self._is_local = isinstance(self._engine, LocalEngine)
        codecs, outputs = self._reads.files.codecs, [each.output for each in plan]
        self._settings = _block_settings(options, codecs, outputs, self._threads)
        self._destinations = [_destination(output, options) for output in outputs]
        self._keeper, self._lists = CopyKeeper(self._settings.placing), ChecksumLists()
        self._gauge = self._reads.gauge(self._progress) if self._is_local else NO_GAUGE
        self._keep = functools.partial(  # this pickles, for the tasks
            _keep,
            files=Files(codecs.strict()),
            codec=self._settings.codec.name if options.get("codec") else None,
            placing=self._settings.placing,
        )

    def store(self) -> list[Outcome[Compression]]:
        """Do what can be done on this machine, and then the rest on the cluster."""
        samples = self._reads.samples
        tried = list(
            for_each(self._store_or_defer, samples, lambda each: each.paths, self._threads)
        )
        if self._may_keep:
            self._lists.warn_of_absent_files()
        outcomes = {source: each for source, each in enumerate(tried) if isinstance(each, Outcome)}
        if deferred := [each for each in tried if isinstance(each, _Deferred)]:
            existing = [each.archiving for each in deferred if each.exists]
            missing = [each.archiving for each in deferred if not each.exists]
            with self._engine.running():
                outcomes |= self._compare_on_cluster(existing) | self._make_on_cluster(missing)
        return [outcomes[each.source] for each in samples]

    def _store_or_defer(self, sample: Sample, threads: int) -> Outcome[Compression] | _Deferred:
        members, destination = self._plan[sample.source].members, self._destinations[sample.source]
        checksums = tuple(self._lists.of(each.path, each.relative) for each in members)
        archiving = Archiving(sample, destination, Hashing(checksums, self._md5))
        if self._may_keep and not destination.force and storage.exists(destination.path):
            return self._compare(archiving, threads)
        return self._make(archiving, threads)

    def _compare(self, archiving: Archiving, threads: int) -> Outcome[Compression] | _Deferred:
        reference = self._reads.files.codecs.references.given
        needed = filter(None, [*archiving.sample.paths, archiving.destination.path, reference])
        if not self._is_local and all(map(self._tasks_can_read, needed)):
            return _Deferred(archiving, exists=True)
        outcome, uses_reference = self._keep(archiving, threads=threads, gauge=self._gauge)
        if uses_reference:
            self._put_reference(archiving)
        return outcome

    def _tasks_can_read(self, path: str) -> bool:
        return not storage.is_pipe(path) and self._engine.sees(path)

    def _make(self, archiving: Archiving, threads: int) -> Outcome[Compression] | _Deferred:
        sample, (output, force) = archiving.sample, archiving.destination[:2]
        for earlier in filter(storage.exists, self._plan[sample.source].alternatives):
            advice = "leave out --pair" if len(sample.paths) > 1 else "give --pair"
            raise MismatchError(f"{earlier} is from an earlier run; {advice}, or remove it")
        storage.check_output(output, force=force, inputs=[*sample.paths, *self._keeper.fasta])
        if self._may_keep:
            storage.make_parent(output)
        if not self._is_local and not any(map(storage.is_pipe, sample.paths)):
            return _Deferred(archiving, exists=False)
        files, settings = self._reads.files, self._settings
        done = archiving.run(files, settings, threads, self._gauge, before_naming=self._provide_for)
        return _stored(archiving, done, settings)

    def _provide_for(self, archiving: Archiving, done: Compression) -> None:
        """See that an archive which uses the reference never appears without a copy of that."""
        if done.reference:
            self._put_reference(archiving)

    def _put_reference(self, archiving: Archiving) -> None:
        first = self._plan[archiving.sample.source].members[0]
        depth = first.relative.count("/") if self._may_keep else 0
        self._keeper.put_above(archiving.destination.path, depth)

    def _compare_on_cluster(self, existing: Sequence[Archiving]) -> dict[int, Outcome[Compression]]:
        found = self._engine.call("Compare", functools.partial(_keep_in_task, self._keep), existing)
        outcomes = {}
        for archiving, (outcome, uses_reference) in zip(existing, found, strict=True):
            if uses_reference:
                self._put_reference(archiving)
            outcomes[archiving.sample.source] = outcome
        return outcomes

    def _make_on_cluster(self, missing: Sequence[Archiving]) -> dict[int, Outcome[Compression]]:
        from fastdoopy.engines.archiving import archive_on_cluster
        from fastdoopy.engines.staging import staged

        if not missing:
            return {}
        engine, settings = self._engine, self._settings
        originals = self._reads.only(*(each.sample for each in missing))
        with staged(originals, engine, as_is=True) as copies:
            moved = [
                each._replace(sample=copy)
                for each, copy in zip(missing, copies.samples, strict=True)
            ]
            made = archive_on_cluster(
                engine, copies, moved, settings, self._progress, originals, self._provide_for
            )
        outcomes = {}
        for each in missing:
            done = made[each.sample.source]
            outcomes[each.sample.source] = (
                _stored(each, done, settings)
                if isinstance(done, Compression)
                else failure(each.sample.name, done)
            )
        return outcomes


def _block_settings(
    options: CompressOptions, codecs: Codecs, outputs: Sequence[str], threads: int
) -> BlockSettings:
    codec, block_size = options.get("codec") or "columnar", options.get("block_size")
    settings = BlockSettings.of(
        codec, block_size, codecs, options["verify"], options["allow_lossy"]
    )
    return with_reference(settings, codecs, options["no_embed"], outputs, threads)


def _destination(output: str, options: CompressOptions) -> Destination:
    replication, block_size = options.get("replication"), options.get("hdfs_block_size")
    if storage.is_on_hdfs(output):
        conf = options.get("conf", {})
        replication = replication or _from_conf(conf, "dfs.replication", int)
        size = (
            parse_size(block_size) if block_size else _from_conf(conf, "dfs.blocksize", parse_size)
        )
        return Destination(output, options["force"], replication, size)
    if replication or block_size:
        raise UsageError(
            f"{output}: it is not on HDFS, so it has no replication or HDFS block size"
        )
    return Destination(output, options["force"])


def _from_conf(conf: Mapping[str, str], key: str, parse: Callable[[str], int]) -> int | None:
    """Return the number that a key of Hadoop's gives, if it gives one."""
    try:
        return parse(conf.get(key, "0")) or None
    except ValueError:
        raise UsageError(f"{key}: it must be a number, not {conf[key]!r}") from None


def _keep_in_task(
    keep: Callable[..., tuple[Outcome[Compression], bool]], archiving: Archiving
) -> tuple[Outcome[Compression], bool]:
    """Do as `_keep` does, but return a failure, so that the other tasks go on."""
    try:
        return keep(archiving, threads=1, gauge=NO_GAUGE)
    except StorageError:  # another attempt may succeed
        raise
    except (FastdoopyError, OSError) as error:
        return failure(archiving.sample.name, error), False


def _stored(
    archiving: Archiving, done: Compression, settings: BlockSettings
) -> Outcome[Compression]:
    blocks = format_count(done.blocks, "block")
    for reason, count in done.fallbacks.items():
        log.warning(
            "%s: %d of %s stored with columnar instead: %s", done.output, count, blocks, reason
        )
    if done.altered_blocks:
        log.warning(
            "%s: %d of %s altered by the codec, and kept so",
            done.output,
            done.altered_blocks,
            blocks,
        )
    records = format_count(done.records, "record" if len(done.members) == 1 else "pair")
    text, stored = format_size(done.text_size), format_size(done.stored_size)
    detail = f"{done.output}: {records}, {text} of text in {stored}"
    detail += f" (ratio {done.text_size / done.stored_size:.2f}){_checked(archiving.hashing)}"
    if settings.placing:
        detail += summarise(done, settings.placing)
    return Outcome("stored", archiving.sample.name, detail, done)


def _checked(hashing: Hashing) -> str:
    count = sum(map(bool, hashing.checksums))
    return f"; {format_count(count, 'checksum')} matched" if count else ""


def _keep(
    archiving: Archiving,
    files: Files,
    codec: str | None,
    placing: Placing | None,
    threads: int,
    gauge: Gauge,
) -> tuple[Outcome[Compression], bool]:
    """Check an archive that is there already, and may be the only copy of something else.

    It must have the codec and the reference that were asked for, if any were. This returns its
    outcome, and whether it uses a reference.
    """
    sample, output, hashing = archiving.sample, archiving.destination.path, archiving.hashing
    with (
        files.open([output]) as (archive,),
        open_sources(files, sample.paths, hashing._replace(md5=False)) as sources,
    ):
        try:
            if not isinstance(archive, Archive):
                raise MismatchError(f"{output} exists, and is no archive")
            if archive.member_count != len(sources):
                raise MismatchError(f"{output} holds other files")
            if hashing.md5 and not all(member.text_md5 for member in archive.members):
                raise MismatchError(f"{output} has no MD5s")
            if codec and archive.index.summary.codecs[0].name != codec:
                raise MismatchError(f"{output} has another codec")
            note = archive.index.reference
            if placing and note and note.identity != placing.note.identity:
                raise MismatchError(f"{output} has another reference")
            if placing and note and placing.is_embedded and not archive.carries_reference:
                raise MismatchError(f"{output} does not carry its reference")
            compare(archive, dict(enumerate(sources)), threads, gauge)
        except (MismatchError, DamageError) as error:
            raise MismatchError(f"{error}; --force replaces the archive") from None
        for source in sources:
            source.finish()
    unplaced = ", and no reference" if placing and not note else ""
    detail = f"{output}: it has the same text{unplaced}{_checked(hashing)}"
    return Outcome("kept", sample.name, detail), note is not None
