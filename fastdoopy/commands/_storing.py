"""Makes the archives that `compress` has planned, and checks those that are there already."""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._referencing import CopyKeeper, summarise, with_reference
from fastdoopy.commands._runs import Outcome, failure, for_each
from fastdoopy.config.options import ON_A_CLUSTER, Flag, Force, Number, Size, Traits
from fastdoopy.config.units import format_count, format_size, parse_size
from fastdoopy.containers import Archive
from fastdoopy.containers.uc.placing import Placing
from fastdoopy.containers.uc.writer import BlockSettings, Compression
from fastdoopy.engines import Engine, LocalEngine, RunOptions, choose_engine
from fastdoopy.errors import DamageError, FastdoopyError, MismatchError, StorageError, UsageError
from fastdoopy.reading.checksums import ChecksumLists
from fastdoopy.reading.files import Files
from fastdoopy.reading.inputs import Found
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.reading.sources import Hashing, compare, open_sources
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.runtime.progress import NO_GAUGE, Gauge, Progress
from fastdoopy.writing.archives import Archiving, Destination
from fastdoopy.writing.sinks import BlockSize, CodecChoice

_ON_HDFS: Traits = {"is_tuning": True, "section": ON_A_CLUSTER}

log = logging.getLogger(__name__)

_TO_STORE, _TO_COMPARE = "to store", "to compare"  # on the cluster


class CompressOptions(RunOptions, total=False):
    """`compress` and `compress_all` take these keywords."""

    codec: CodecChoice
    block_size: BlockSize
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
) -> list[Outcome]:
    """Make some archives. With `may_keep`, one that exists is compared with its sources instead."""
    paths = [tuple(member.path for member in each.members) for each in plan]
    reads = ReadSet.of_files(paths, Codecs.of(options))
    files, lists = reads.files, ChecksumLists()
    settings = BlockSettings.of(
        options.get("codec") or "columnar",
        options.get("block_size"),
        files.codecs,
        options["verify"],
        options["allow_lossy"],
    )
    engine, progress = choose_engine(options), options.get("progress")
    outputs, threads = [each.output for each in plan], thread_count(engine.threads)
    settings = with_reference(settings, files.codecs, options["no_embed"], outputs, threads)
    keeper, strict = CopyKeeper(settings.placing), Files(files.codecs.strict())
    destinations = [_destination(each.output, options) for each in plan]
    is_local = isinstance(engine, LocalEngine)
    gauge = reads.gauge(progress) if is_local else NO_GAUGE

    codec = settings.codec.name if options.get("codec") else None
    keep = functools.partial(_keep, files=strict, codec=codec, placing=settings.placing)

    def put_reference(source: int) -> None:
        depth = plan[source].members[0].relative.count("/") if may_keep else 0
        keeper.put_above(plan[source].output, depth)

    def kept(source: int, outcome: Outcome, has_reference: bool) -> Outcome:
        if has_reference:
            put_reference(source)
        return outcome

    def store_one(sample: Sample, threads: int) -> Outcome:
        checksums = tuple(
            lists.of(each.path, each.relative) for each in plan[sample.source].members
        )
        archiving = Archiving(
            sample, destinations[sample.source], Hashing(checksums, options["md5"])
        )
        output, force = archiving.destination[:2]
        if may_keep and not force and storage.exists(output):
            needed = filter(None, [*sample.paths, output, files.codecs.references.given])
            if is_local or any(storage.is_pipe(path) or not engine.sees(path) for path in needed):
                return kept(sample.source, *keep(archiving, threads=threads, gauge=gauge))
            return Outcome(_TO_COMPARE, sample.name, result=archiving)
        for earlier in filter(storage.exists, plan[sample.source].alternatives):
            advice = "leave out --pair" if len(sample.paths) > 1 else "give --pair"
            raise MismatchError(f"{earlier} is from an earlier run; {advice}, or remove it")
        storage.check_output(output, force=force, inputs=[*sample.paths, *keeper.fasta])
        if may_keep:
            storage.make_parent(output)
        put_reference(sample.source)
        if is_local or any(map(storage.is_pipe, sample.paths)):
            return _stored(archiving, archiving.run(files, settings, threads, gauge), settings)
        return Outcome(_TO_STORE, sample.name, result=archiving)

    outcomes = list(for_each(store_one, reads.samples, lambda each: each.paths, threads))
    if may_keep:
        lists.warn_of_absent_files()
    if any(each.status in (_TO_STORE, _TO_COMPARE) for each in outcomes):
        with engine.running():
            existing = [each.result for each in outcomes if each.status == _TO_COMPARE]
            missing = [each.result for each in outcomes if each.status == _TO_STORE]
            compared = engine.call("Compare", functools.partial(_keep_in_task, keep), existing)
            for each, found in zip(existing, compared, strict=True):
                outcomes[each.sample.source] = kept(each.sample.source, *found)
            for source, outcome in _on_cluster(engine, reads, missing, settings, progress).items():
                outcomes[source] = outcome
    return outcomes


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
    keep: Callable[..., tuple[Outcome, bool]], archiving: Archiving
) -> tuple[Outcome, bool]:
    """Do as `_keep` does, but return a failure, so that the other tasks go on."""
    try:
        return keep(archiving, threads=1, gauge=NO_GAUGE)
    except StorageError:  # another attempt may succeed
        raise
    except (FastdoopyError, OSError) as error:
        return failure(archiving.sample.name, error), False


def _on_cluster(
    engine: Engine,
    reads: ReadSet,
    archivings: Sequence[Archiving],
    settings: BlockSettings,
    progress: Progress | None,
) -> dict[int, Outcome]:
    from fastdoopy.engines.archiving import archive_on_cluster
    from fastdoopy.engines.staging import staged

    if not archivings:
        return {}
    originals = reads.only(*(each.sample for each in archivings))
    with staged(originals, engine, as_is=True) as copies:
        moved = [
            each._replace(sample=copy)
            for each, copy in zip(archivings, copies.samples, strict=True)
        ]
        made = archive_on_cluster(engine, copies, moved, settings, progress, originals)
    outcomes = {}
    for each in archivings:
        done = made[each.sample.source]
        outcomes[each.sample.source] = (
            _stored(each, done, settings)
            if isinstance(done, Compression)
            else failure(each.sample.name, done)
        )
    return outcomes


def _stored(archiving: Archiving, done: Compression, settings: BlockSettings) -> Outcome:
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
) -> tuple[Outcome, bool]:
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
