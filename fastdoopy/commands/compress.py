"""Store a file, the files of a sample, or a whole run as archives.

A folder keeps its tree. Checksum lists beside the files are checked on the way. A rerun keeps the
archives that it finds equal to their sources.

Example: fastdoopy compress run -o archive --pair --md5
"""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import check_archive_name, names_an_archive
from fastdoopy.commands._runs import conclude, passed_over, print_outcomes
from fastdoopy.commands._shared import InputFiles, check_last_input
from fastdoopy.commands._storing import CompressOptions, PlannedArchive, store
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Flag, Input, Output
from fastdoopy.containers.uc.writer import Compression
from fastdoopy.errors import UsageError
from fastdoopy.reading.inputs import Found, Listing, list_inputs, log_passed_over
from fastdoopy.reading.naming import group_by_name
from fastdoopy.reading.pairing import may_pair
from fastdoopy.storage import Path, Paths

log = logging.getLogger(__name__)

MateFiles = Annotated[
    Paths, Input("The mates of IN; repeat it for index reads.", metavar="FILE", many=True)
]
Pair = Annotated[
    bool,
    Flag(
        "Group files into samples, by names such as _R1 and _R2, or _1 and _2.", is_for_shell=True
    ),
]


@checked
def compress(
    input: Path,
    output: Path | None = None,
    *,
    mates: MateFiles = (),
    **options: Unpack[CompressOptions],
) -> Compression:
    """Store the text of a file, or of the files of a sample, in one archive.

    >>> fastdoopy.compress("R1.fq.gz", "sample.uc", mates="R2.fq.gz", md5=True)

    Each block is decoded and compared with its text before it is written; only for a built-in codec
    can `verify=False` turn that off. A block that another codec fails on or alters is stored with
    `columnar`, unless `allow_lossy` accepts the altered text.

    Args:
        input: This is a file or a pipe. For a folder, see `compress_all`.
        output: By default it is the input's name, or else the sample's, plus ".uc".
        mates: These are up to three more files, whose records are in step with the input's.

    Raises:
        FormatError: The input is not FASTA or FASTQ, or its mates are out of step.
        MismatchError: A file does not match a checksum that lies beside it.
    """
    members = [_one_file(path, options) for path in (input, *_as_list(mates))]
    paths = [each.path for each in members]
    if repeated := [path for path in paths if paths.count(path) > 1]:
        raise UsageError(f"{repeated[0]}: a file cannot be its own mate")
    if output is None:
        output = _archive_name(paths)
    check_archive_name(output)
    (outcome,) = store(
        [PlannedArchive(tuple(members), storage.as_text(output))], options, may_keep=False
    )
    if outcome.result is None:
        raise outcome.errors[0]
    log.info("%s", outcome.detail)
    return outcome.result


@checked
def compress_all(
    inputs: Paths,
    folder: Path | None = None,
    *,
    pair: Pair = False,
    **options: Unpack[CompressOptions],
) -> list[Compression]:
    """Make an archive of each file or sample of a run, and carry on past those that fail.

    >>> fastdoopy.compress_all("run", "archive", pair=True)

    Args:
        inputs: These are files, folders and globs.
        folder: The archives go here, in the tree that their sources had, or else beside those.
        pair: Files are grouped into samples by their names.

    Returns:
        The new archives. One that was there, and proved equal to its source, is kept instead.

    Raises:
        IncompleteError: Some files failed, after all the others were stored.
    """
    listing = _list_sources(inputs, options)
    log_passed_over(listing.passed_over)
    outcomes = store(_plan(listing.found, folder, pair, options), options, may_keep=True)
    conclude(outcomes)
    return [each.result for each in outcomes if each.result]


@checked
def main(
    inputs: InputFiles,
    output: Annotated[
        str | None,
        Output(
            "The archive, or - for standard output; for several, a folder.  "
            "[default: each file's name plus .uc, beside it]",
            short="o",
        ),
    ] = None,
    mates: MateFiles = (),
    pair: Pair = False,
    **options: Unpack[CompressOptions],
) -> None:
    """Make one archive or many, as the inputs and the output suggest."""
    if output == storage.STANDARD_STREAM and sys.stdout.isatty():
        raise UsageError("an archive cannot be written to a terminal")
    check_last_input(inputs, output)
    listing = _list_sources(inputs, options)
    has_folder = any(map(storage.is_folder, storage.as_texts(inputs)))
    is_folder = output is not None and storage.is_folder(output)
    is_archive = (
        output is not None and not is_folder and (output == "-" or names_an_archive(output))
    )
    if not mates:
        plan = _plan(listing.found, None if is_archive else output, pair, options)
    elif pair or has_folder or len(listing.found) != 1:
        raise UsageError("--mates goes with one file; for a folder or a glob, use --pair alone")
    else:
        members = (*listing.found, *(_one_file(each, options) for each in _as_list(mates)))
        plan = [PlannedArchive(members, "")]
    is_one_file = len(listing.found) == 1 and listing.found[0].is_named and not pair
    if mates or is_archive or (is_one_file and not is_folder):
        if len(plan) != 1 or has_folder:
            problem = f"{output}: each sample gets an archive, so the output must be a folder"
            advice = "; to store the files of one sample together, use --mates or --pair"
            raise UsageError(problem if pair or has_folder else problem + advice)
        first, *others = paths = [each.path for each in plan[0].members]
        if output and is_folder:
            output = os.path.join(output, os.path.basename(_archive_name(paths)))
            storage.make_parent(output)
        log_passed_over(listing.passed_over)
        compress(first, output, mates=others, **options)
    else:
        outcomes = store(plan, options, may_keep=True) + passed_over(listing)
        print_outcomes(outcomes)
        conclude(outcomes)


def _as_list(paths: Paths) -> list[str]:
    return storage.as_texts(paths) if paths else []


def _list_sources(inputs: Paths, options: CompressOptions) -> Listing:
    listing = list_inputs(inputs, Codecs.of(options), "sources")
    if not listing.found:
        raise UsageError(
            f"{storage.as_texts(inputs)[0]}: it holds only archives; name one to compress it again"
        )
    return listing


def _one_file(path: Path, options: CompressOptions) -> Found:
    found = _list_sources(path, options).found
    if len(found) != 1 or storage.is_folder(storage.as_text(path)):
        raise UsageError(f"{path}: one file is needed here; compress_all takes a folder")
    return found[0]


def _archive_name(paths: Sequence[str]) -> str:
    """Name an archive after its file, or after the sample that its files' names share."""
    names = list(group_by_name(paths)) if len(paths) > 1 else list(paths)
    if len(names) != 1 or storage.is_pipe(paths[0]):
        raise UsageError(f"name the output, since no name follows from {' and '.join(paths)}")
    return f"{names[0]}.uc"


def _plan(
    found: Sequence[Found], folder: Path | None, pair: bool, options: CompressOptions
) -> list[PlannedArchive]:
    """Decide which files share an archive, and where each archive goes."""
    by_path = {each.path: each for each in found}

    def archive(name: str, first: str) -> str:
        if folder is None:
            return f"{name}.uc"
        inside = os.path.join(os.path.dirname(by_path[first].relative), os.path.basename(name))
        return os.path.join(storage.as_text(folder), f"{inside}.uc")

    samples = group_by_name(each.path for each in found if not each.is_archive)
    apart = {path: archive(path, path) for path in by_path}
    together = {path: archive(name, path) for name, paths in samples.items() for path in paths}
    codecs = Codecs.of(options)
    paired = {paths[0]: paths for paths in samples.values() if pair and may_pair(paths, codecs)}
    grouped = {path for paths in paired.values() for path in paths[1:]}
    plan, taken = [], set(by_path)
    for path in (each for each in by_path if each not in grouped):
        paths = paired.get(path, (path,))
        if len(paths) > 1:
            output, alternatives = together[path], [apart[each] for each in paths]
        else:
            output, alternatives = (
                apart[path],
                [together[path]] if path in together and not pair else [],
            )
        if output in taken:
            raise UsageError(f"{output}: that is an input, or two inputs would be stored there")
        taken.add(output)
        plan.append(
            PlannedArchive(tuple(by_path[each] for each in paths), output, tuple(alternatives))
        )
    return plan
