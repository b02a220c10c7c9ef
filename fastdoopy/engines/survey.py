"""Finds out why a split that guessed its first record has failed, with a task for each split.

Each split checks the guess of the next. So the first one that fails has started at a true record,
and has either met a real fault or found the next guess wrong.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fastdoopy.containers import base
from fastdoopy.engines.work import Task, Work
from fastdoopy.errors import FormatError, SplitError
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample, Span
from fastdoopy.records.cutting import Cutter
from fastdoopy.runtime.progress import NO_GAUGE

if TYPE_CHECKING:
    from fastdoopy.engines.base import Engine


class _Finding(NamedTuple):
    """A finding is how much text a split owns, or the error that parsing it ends with."""

    lines: int = 0
    records: int = 0
    error: FormatError | SplitError | None = None


class Survey:
    """A survey parses the splits of one file, and remembers what it has found in each."""

    def __init__(
        self, engine: "Engine", reads: ReadSet, sample: Sample, done: Sequence[Span]
    ) -> None:
        """Survey a sample, of which the spans that are `done` have been read without an error."""
        self._engine, self._reads, self._sample, self._done = engine, reads.only(), sample, done
        self._findings: dict[Span, _Finding] = {}

    def sound_spans(self, spans: list[Span], failed: Span) -> list[Span]:
        """Return the spans that follow those done, joined wherever a guess is wrong.

        Raises FormatError, with its line, for the first bad record.
        """
        place = spans.index(failed)
        self._find(spans[: place + 2])  # which is enough, if a bad record is the cause
        reach = 1
        while unsound := self._first_unsound(spans):
            error = self._findings.get(unsound, _Finding()).error
            if isinstance(error, FormatError):
                self._raise_fault(spans[: spans.index(unsound)], unsound, frozenset())
                raise error
            if error and unsound == spans[-1]:
                raise error
            spans = list(_joined(spans, self._findings, reach))
            reach *= 2  # so that a record over many splits takes few rounds
            self._find(spans)
        if not any(finding.error for finding in self._findings.values()):
            # The text is well formed, but its bases may be unfit for a job.
            self._raise_fault(spans[:place], failed, frozenset({"bases"}))
        return [span._replace(is_guess=False) for span in spans]

    def _first_unsound(self, spans: Sequence[Span]) -> Span | None:
        """Return the first span that has failed, or has not been parsed yet."""
        findings = self._findings
        return next((each for each in spans if each not in findings or findings[each].error), None)

    def _find(self, spans: Sequence[Span]) -> None:
        """Have tasks parse those of some spans that have not been parsed yet."""
        reads, sample = self._reads, self._sample

        def find(span: Span) -> Iterator[_Finding]:
            try:
                yield _parse(reads, sample, span, frozenset(), before=None)
            except (FormatError, SplitError) as error:
                yield _Finding(error=error)

        if due := [span for span in spans if span not in self._findings]:
            path = reads.files.absolute(sample.needed_paths[0])
            tasks = [Task(span, path, span.start, span.end) for span in due]
            findings = self._engine.run_tasks(Work("Survey", find), tasks)
            self._findings.update(zip(due, findings, strict=True))

    def _raise_fault(self, earlier: Sequence[Span], span: Span, columns: frozenset[str]) -> None:
        """Parse one span here, with its place in the file known, so that an error can tell it."""
        self._find(self._done)
        findings = [self._findings[each] for each in (*self._done, *earlier)]
        lines = sum(each.lines for each in findings)
        records = sum(each.records for each in findings)
        before = None if any(each.error for each in findings) else _Finding(lines, records)
        _parse(self._reads, self._sample, span, columns, before)


def _parse(
    reads: ReadSet, sample: Sample, span: Span, columns: frozenset[str], before: _Finding | None
) -> _Finding:
    """Parse the text that a span owns, which comes after the lines and records `before`."""
    with reads.open(sample) as opened:
        container = opened.containers[0]
        if (stream := container.split_stream(span.start, span.end)) is None:
            return _Finding()
        if before is not None:
            stream.lines_before, stream.records_before = before.lines, before.records
        cutter = Cutter(stream, columns, base.BATCH_SIZE, span.format)
        blocks = NO_GAUGE.following(cutter, [container])
        records = sum(block.batch.records for block in blocks)
        return _Finding(cutter.lines_passed, records)


def _joined(spans: Sequence[Span], findings: Mapping[Span, _Finding], reach: int) -> Iterator[Span]:
    """Extend each span that has found the next guess wrong over the `reach` spans after it."""
    rest = iter(spans)
    for span in rest:
        if span in findings and isinstance(findings[span].error, SplitError):
            *_, last = span, *itertools.islice(rest, reach)
            span = span._replace(end=last.end)
        yield span
