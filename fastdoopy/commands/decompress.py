"""Restore the files of an archive, or of a whole folder of archives.

The text is the same, byte for byte. In a folder, files get their own names and are compressed as
they came, and restored.md5 lists their checksums.

Example: fastdoopy decompress archive -o run
"""

import logging
import os
import threading
from collections.abc import Sequence
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import promise_of
from fastdoopy.codecs.outputs import sequence_compressor
from fastdoopy.commands._runs import Outcome, conclude, for_each, passed_over, print_outcomes
from fastdoopy.commands._shared import InputFiles, LocalOptions, check_last_input
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Flag, Force, Number, Output
from fastdoopy.containers import Archive
from fastdoopy.errors import FastdoopyError, MismatchError, UsageError
from fastdoopy.reading.checksums import update_list
from fastdoopy.reading.files import Files
from fastdoopy.reading.inputs import Found, Listing, list_inputs, log_passed_over
from fastdoopy.reading.sources import Hashing, compare, open_sources
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.runtime.progress import Gauge
from fastdoopy.storage import Paths
from fastdoopy.writing.restoring import StoredTexts, open_stored, restore

CHECKSUM_LIST = "restored.md5"

log = logging.getLogger(__name__)

Outputs = Annotated[
    Paths | None,
    Output(
        "A folder, - for standard output, or a file such as a .fq.gz; repeat it for each mate.  "
        "[default: IN without .uc]",
        short="o",
        many=True,
    ),
]


class DecompressOptions(LocalOptions, total=False):
    """`decompress` takes these keywords."""

    salvage: Annotated[bool, Flag("Recover the intact blocks of a damaged archive.", default=False)]
    level: Annotated[int | None, Number("How hard to compress.  [default: 6 for .gz]")]
    force: Force


@checked
def decompress(
    input: Paths, output: Outputs = None, **options: Unpack[DecompressOptions]
) -> list[str]:
    """Write the text of an archive, or of each archive in a folder.

    >>> fastdoopy.decompress("sample.uc", ["R1.fq.gz", "R2.fq.gz"])
    >>> fastdoopy.decompress("archive", "run")

    Args:
        input: This is an archive or any other container, or else folders and globs of archives.
        output: This is a name for each member, or a folder in which the files get their own names.
            By default, one file gets the archive's name less ".uc", and several go beside it.

    Returns:
        With `salvage`, what is damaged and what is missing. Damage then raises no error.

    Raises:
        DamageError: The archive is damaged.
        IncompleteError: Some archives of a folder failed, after all the others were restored.
    """
    listing = list_inputs(input, Codecs.of(options), "archives")
    log_passed_over(listing.passed_over)
    if not _is_run(input, listing):
        return _restore_one(listing.found[0].path, output, options)
    outcomes = _Run(output, options).restore(listing.found)
    conclude(outcomes)
    return [problem for each in outcomes for problem in each.result or ()]


@checked
def main(inputs: InputFiles, output: Outputs = None, **options: Unpack[DecompressOptions]) -> None:
    """Restore one archive, or many with a table of them. Whatever was lost is a failure."""
    check_last_input(inputs, output)
    listing = list_inputs(inputs, Codecs.of(options), "archives")
    if _is_run(inputs, listing):
        outcomes = _Run(output, options).restore(listing.found)
        print_outcomes(outcomes + passed_over(listing))
        conclude(outcomes + passed_over(listing))
        problems = [problem for each in outcomes for problem in each.result or ()]
    else:
        log_passed_over(listing.passed_over)
        problems = _restore_one(listing.found[0].path, output, options)
    for problem in problems[:-1]:
        log.error("%s", problem)
    if problems:
        raise FastdoopyError(problems[-1])


def _is_run(inputs: Paths, listing: Listing) -> bool:
    if not listing.found:
        raise UsageError(f"{storage.as_texts(inputs)[0]}: holds no archive")
    return len(listing.found) > 1 or any(map(storage.is_folder, storage.as_texts(inputs)))


def _restore_one(path: str, output: Paths | None, options: DecompressOptions) -> list[str]:
    codecs, threads = Codecs.of(options), thread_count(options.get("threads"))
    gauge, level = Gauge(options.get("progress"), map(storage.size, [path])), options.get("level")
    with open_stored(path, codecs, options["salvage"], threads, gauge) as stored:
        given = [] if output is None else storage.as_texts(output)
        outputs = _output_names(stored, given)
        if level and not any(promise_of(name).compression for name in outputs):
            raise UsageError(f"{outputs[0]}: a level needs a compressed output, such as a .gz file")
        restore(stored, outputs, level, options["force"])
        if outputs != given and storage.STANDARD_STREAM not in outputs:
            log.info("restored %s", ", ".join(outputs))
        return list(stored.problems)


def _output_names(stored: StoredTexts, given: list[str]) -> list[str]:
    """Decide on a file for each member, from what the user gave."""
    path, count = stored.path, len(stored.members)
    if not given and count == 1:
        stem, extension = os.path.splitext(path)
        if path != storage.STANDARD_STREAM and extension.lower() != ".uc":
            raise UsageError(f"name the output, since {path} does not end in .uc")
        return [stem]
    folder = given[0] if given else os.path.dirname(path) or os.curdir
    is_new_folder = count > 1 and folder != storage.STANDARD_STREAM and not any(promise_of(folder))
    if len(given) <= 1 and (
        storage.is_folder(folder) or (is_new_folder and not storage.exists(folder))
    ):
        outputs = [os.path.join(folder, name) for name in stored.own_names()]
        storage.make_parent(outputs[0])
        return outputs
    if len(given) != count:
        raise UsageError(
            f"{path} holds {count} files: give a folder, or an output for each; "
            "'fastdoopy cat' writes mates interleaved"
        )
    for name, member in zip(given, stored.members, strict=True):
        if os.path.basename(name) != member.name:
            sequence_compressor(name, stored.format)  # which refuses a name that promises another
    return given


class _Run:
    """It restores many archives into one tree."""

    def __init__(self, output: Paths | None, options: DecompressOptions) -> None:
        self._folder, self._options = None, options
        if output is not None:
            self._folder, *others = storage.as_texts(output)
            is_file = self._folder == storage.STANDARD_STREAM or any(promise_of(self._folder))
            if others or (is_file and not storage.is_folder(self._folder)):
                raise UsageError(
                    "a folder, or several archives, make many files: OUT must be a folder"
                )
        self._files = Files(Codecs.of(options))
        self._claimed: dict[str, str] = {}  # the archive that each output is for
        self._md5s: dict[str, str] = {}
        self._has_compressed = False
        self._lock = threading.Lock()

    def restore(self, found: Sequence[Found]) -> list[Outcome[Sequence[str]]]:
        """Return an outcome for each archive, whose result is what salvage found."""
        self._gauge = Gauge(
            self._options.get("progress"), (storage.size(each.path) for each in found)
        )
        threads = thread_count(self._options.get("threads"))
        outcomes = list(for_each(self._restore, found, lambda each: [each.path], threads))
        if self._md5s:
            first = found[0]
            root = self._folder or first.path.removesuffix(first.relative) or os.curdir
            update_list(listed := os.path.join(root, CHECKSUM_LIST), self._md5s)
            log.info("%s lists the MD5s of the new files", listed)
        if self._has_compressed:
            log.warning(
                "a compressed file, such as a .gz, has the same text as its original but other "
                "bytes, so the original's checksum does not fit it"
            )
        return outcomes

    def _restore(self, archive: Found, threads: int) -> Outcome[Sequence[str]]:
        import hashlib

        options, folder = self._options, os.path.dirname(archive.path)
        if self._folder is not None:
            folder = os.path.join(self._folder, os.path.dirname(archive.relative))
        with open_stored(
            archive.path, self._files.codecs, options["salvage"], threads, self._gauge
        ) as stored:
            outputs = [os.path.join(folder, name) for name in stored.own_names()]
            self._claim(outputs, archive.path)
            if (
                not options["force"]
                and not options["salvage"]
                and all(map(storage.exists, outputs))
            ):
                return self._keep(archive.path, outputs, threads)
            storage.make_parent(outputs[0])
            digests = [hashlib.md5(usedforsecurity=False) for _ in outputs]
            restore(
                stored,
                outputs,
                options.get("level"),
                options["force"],
                [each.update for each in digests],
            )
        self._md5s.update(zip(outputs, (each.hexdigest() for each in digests), strict=True))
        self._has_compressed |= any(promise_of(name).compression for name in outputs)
        status = "salvaged" if stored.problems else "restored"
        return Outcome(status, archive.path, ", ".join(outputs), stored.problems)

    def _claim(self, outputs: Sequence[str], archive: str) -> None:
        """Keep even `--force` from replacing one archive's file with another's."""
        with self._lock:
            for output in outputs:
                if (owner := self._claimed.setdefault(output, archive)) != archive:
                    raise UsageError(f"{output}: {owner} holds a file of that name too")

    def _keep(self, path: str, outputs: Sequence[str], threads: int) -> Outcome[Sequence[str]]:
        """Check the files that an earlier run left, or that were never deleted."""
        with (
            self._files.open([path]) as (archive,),
            open_sources(self._files, outputs, Hashing(md5=True)) as sources,
        ):
            if not isinstance(archive, Archive):
                raise MismatchError(f"{outputs[0]}: already exists; use --force to replace it")
            compare(archive, dict(enumerate(sources)), threads, self._gauge)
            for output, source in zip(outputs, sources, strict=True):
                self._md5s[output] = str(source.finish().md5)
        return Outcome("kept", path, f"{', '.join(outputs)}: the text is the same")
