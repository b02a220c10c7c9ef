"""Lists the jobs that the dashboard offers, and says which of their options a user may set.

A job's options and their checks come from its command. This adds only what a command line leaves
to the user: which outputs to write, and what to call them.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import fastdoopy
from fastdoopy.commands import Command, load_command
from fastdoopy.config.declarations import Parameter
from fastdoopy.config.options import Option

MEMBER = "{member}.{format}.gz"
"""An output whose name ends in this stands for a file for each member of the sample."""

_NOT_FOR_THE_WEB = ("is_for_shell", "is_tuning", "engines")


class Product(NamedTuple):
    """A product is something that a job can make, and the arguments that ask for it."""

    label: str
    arguments: Mapping[str, object]


class ListInput(NamedTuple):
    """This is a small input that is typed into the form, or sent with it."""

    label: str
    help: str
    is_required: bool = False
    is_common: bool = True


@dataclass(frozen=True)
class Job:
    """A job is a command as the dashboard presents it."""

    name: str
    title: str
    summary: str
    products: tuple[Product, ...] = (Product("", {}),)
    takes_several: bool = False
    compares_inputs: bool = False
    """It needs two data sets or more, and its results call them by name."""
    takes_reference: bool = False
    lists: Mapping[str, ListInput] = field(default_factory=dict)
    defaults: Mapping[str, object] = field(default_factory=dict)
    """The form starts with these in place of the command's defaults."""
    headings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """These are for the tables that have no heading of their own."""
    verdict: tuple[str, ...] = ()
    """These lines are shown after a run that has no other result than its success."""

    @property
    def command(self) -> Command:
        """The command declares the options."""
        return load_command(self.name)

    @property
    def input_parameter(self) -> str:
        """This parameter takes the data sets."""
        return next(iter(self.command.parameters))

    @property
    def options(self) -> dict[str, tuple[Parameter, Option]]:
        """The user may type values for these, which no product sets."""
        fixed = {name for product in self.products for name in product.arguments}
        return {
            key: (parameter, option)
            for key, (parameter, option) in self.command.options.items()
            if is_for_the_web(parameter, option) and parameter.name not in fixed
        }

    def command_line(self, arguments: Mapping[str, Any]) -> str:
        """Spell the command that does what a call with some arguments does."""
        words = ["fastdoopy", self.name]
        for key, (parameter, option) in self.command.options.items():
            given = arguments.get(parameter.name, [])
            for value in given if isinstance(given, list) else [given]:
                if option.traits.get("is_argument"):
                    words.append(value)
                elif isinstance(value, bool):
                    words.append(spelling(key if value else f"no-{key}"))
                else:
                    words += [spelling(key), str(value)]
        return shlex.join(words)


def is_for_the_web(parameter: Parameter, option: Option) -> bool:
    """Say whether an option is plain data that says what to do, and not where or how."""
    is_of_an_engine = parameter.name in fastdoopy.RunOptions.__annotations__
    is_withheld = any(option.traits.get(trait) for trait in _NOT_FOR_THE_WEB)
    return option.is_plain and not is_of_an_engine and not is_withheld


def spelling(key: str) -> str:
    """Return an option as the command line and its messages spell it."""
    return f"-{key}" if len(key) == 1 else f"--{key}"


_JOBS = (
    Job(
        "stats",
        "Quality report",
        "Lengths, GC, qualities, adapters and duplicates of several samples, side by side.",
        (Product("", {"report": "quality"}),),
        takes_several=True,
    ),
    Job(
        "bin",
        "Bin a metagenome",
        "Sort reads into species without a reference, and see their overlap graph.",
        (Product("", {"output": "bins"}),),
        lists={
            "truth": ListInput(
                "Known species",
                "To score the bins: a read's name and its species on each line.",
                is_common=False,
            )
        },
        defaults={"layout": "all"},
    ),
    Job(
        "compare",
        "Compare samples",
        "Score how alike samples are by their k-mers, and draw a heat map.",
        (Product("", {"output": "similarities.tsv", "plot": "heat-map.svg"}),),
        takes_several=True,
        compares_inputs=True,
    ),
    Job(
        "align",
        "Map reads",
        "Align reads to one of your references, and get a BAM file.",
        (Product("", {"output": "alignments.bam"}),),
        takes_reference=True,
        defaults={"sort": True},
    ),
    Job(
        "search",
        "Find patterns",
        "Look for primers, guides or sites, exactly or with errors.",
        (
            Product("A table of every hit", {"output": "hits.tsv"}),
            Product("Every hit, as BED", {"output": "hits.bed"}),
            Product("The number of hits of each pattern", {"output": "counts.tsv", "counts": True}),
            Product(
                "The number of reads with each pattern, by sample",
                {"output": "counts.tsv", "counts": True, "by_input": True},
            ),
            Product("The reads that have a hit", {"reads": f"matching{MEMBER}"}),
            Product("The reads that have none", {"reads": f"unmatched{MEMBER}", "invert": True}),
        ),
        takes_several=True,
        lists={
            "patterns": ListInput(
                "Patterns",
                "A sequence on each line, or FASTA, or a table of names and sequences. "
                "IUPAC codes are understood.",
                is_required=True,
            )
        },
        headings={"hits.bed": ("record", "start", "end", "pattern", "distance", "strand")},
    ),
    Job(
        "kmers",
        "Count k-mers",
        "Count every k-mer exactly, and draw the spectrum.",
        (
            Product(
                "The spectrum, and a table of every k-mer",
                {"output": "kmers.tsv", "histogram": "spectrum.svg"},
            ),
            Product(
                "The spectrum, and a smaller table as Parquet",
                {"output": "kmers.parquet", "histogram": "spectrum.svg"},
            ),
            Product("Only the spectrum, as a picture", {"histogram": "spectrum.svg"}),
            Product("Only the spectrum, as a table", {"histogram": "spectrum.tsv"}),
        ),
        takes_several=True,
        headings={"kmers.tsv": ("k-mer", "count"), "spectrum.tsv": ("count", "k-mers")},
    ),
    Job(
        "cat",
        "Select reads",
        "Take a random sample, a range, reads by name, or regions of a genome.",
        (Product("", {"output": f"selected{MEMBER}"}),),
        lists={
            "names": ListInput("Names", "Only the reads with these IDs, one on each line."),
            "bed": ListInput("Regions as BED", "Only these regions.", is_common=False),
        },
    ),
    Job(
        "count",
        "Count bases",
        "The number of A, C, G, T, N and other letters.",
        (Product("", {"output": "bases.tsv"}),),
        takes_several=True,
        headings={"bases.tsv": ("letter", "count")},
    ),
    Job(
        "compress",
        "Compress further",
        "Make a smaller archive to take away, with a reference or a slower codec.",
        (
            Product("The smallest archive", {"output": "smaller.uc", "codec": "columnar-max"}),
            Product(
                "An archive that is fast to read", {"output": "smaller.uc", "codec": "columnar"}
            ),
        ),
        takes_reference=True,
    ),
    Job(
        "verify",
        "Check archives",
        "Read every stored byte again, and check it against its checksum.",
        takes_several=True,
        verdict=("Every byte is intact.",),
    ),
)
JOBS = {job.name: job for job in _JOBS}
