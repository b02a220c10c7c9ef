"""Makes each input on first use, from Debian's packages or by simulation."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import FASTDOOPY, PYTHON

FOLDER = Path(os.environ.get("BENCH_DATA", Path(__file__).with_name("data"))).absolute()

# name: (package, the file in it)
REAL = {
    "sra": ("gasic-examples", "SRR059298_subset.fastq.gz"),
    "hiseq": ("seqprep-data", "multiplex_bad_contam_2.fq.gz"),
    "nanopore": ("qcat-examples", "nobarcode_1k.fastq.gz"),
    "pacbio": ("wtdbg2-examples", "selfSampleData.tar.gz"),
    "chrX": ("smalt-examples", "hs37chrXtrunc.fa.gz"),
    "ecoli": ("ragout-examples", "MG1655-K12.fasta.gz"),
}
CHOLERA = "V.Cholerae/O1_biovar"
SCRATCH = FOLDER / "scratch"

AUGUSTUS = "http://deb.debian.org/debian/pool/main/a/augustus/augustus_3.5.0+dfsg.orig.tar.xz"
BACTOPIA = (
    "https://raw.githubusercontent.com/bactopia/bactopia-tests/"
    "05971746ac585daeec29830e29cb3f47aa4faa7e/species/streptococcus_pneumoniae"
)


def _made(name: str, command: str) -> Path:
    """The output of a shell command, kept under a name."""
    path = FOLDER / name
    if not path.exists():
        print(f"making {path}", file=sys.stderr)
        FOLDER.mkdir(parents=True, exist_ok=True)
        with (partial := FOLDER / f"{name}.partial").open("wb") as file:
            subprocess.run(
                ["bash", "-eo", "pipefail", "-c", command], stdout=file, cwd=FOLDER, check=True
            )
        partial.rename(path)
    return path


def text(name: str) -> Path:
    if (FOLDER / name).is_file():  # such as a member of a sample
        return FOLDER / name
    if name in REAL or "/" in name:  # a strain, as "E.Coli/DH1"
        package, file = REAL.get(name) or (
            "ragout-examples",
            f"{name.replace('/', '/references/')}.fasta.gz",
        )
        name = name.replace("/", "-")
        unpack = "tar xzO --wildcards '*.fastq'" if file.endswith(".tar.gz") else "gzip -d"
        fetch = f"apt-get -qq download {package} >&2; dpkg --fsys-tarfile {package}_*.deb"
        return _made(
            name, f"{fetch} | tar xO --wildcards '*/{file}' | {unpack}; rm {package}_*.deb"
        )
    if name.startswith("art") and name[3:].isdecimal():
        options = f"-ss HSXt -l 150 -f {name[3:]} -rs 7 -na -i {text('ecoli').name} -o {name}"
        return _made(name, f"art_illumina {options} >/dev/null; cat {name}.fq; rm {name}.fq")
    if name.startswith("miseq"):  # reads of up to 250 bases, trimmed at random
        options = f"-ss MSv3 -l 250 -f {name[5:]} -rs 3 -na -i {text(CHOLERA).name} -o {name}"
        trim = "awk 'NR % 4 == 1 { n = 250 - int(rand() ^ 4 * 200) } { print substr($0, 1, n) }'"
        return _made(name, f"art_illumina {options} >/dev/null; {trim} {name}.fq; rm {name}.fq")
    if name == "novaseq":
        return _made(
            name, f"{PYTHON} {shlex.quote(str(Path(__file__).with_name('novaseq.py')))} 2800000"
        )
    original, _, copies = name.rpartition("x")  # "hiseqx20" is twenty copies of "hiseq"
    return _made(name, f"for _ in $(seq {int(copies)}); do cat {text(original).name}; done")


def gzipped(name: str) -> Path:
    return _made(f"{name}.gz", f"pigz -c {text(name).name}")


def bgzipped(name: str) -> Path:
    return _made(f"{name}.bgz", f"bgzip -@2 -c {text(name).name}")


def archive(name: str, codec: str = "columnar") -> Path:
    return archive_of(text(name), codec)


def archive_of(path: Path, codec: str = "columnar") -> Path:
    """Always made anew, by the code that is being measured."""
    (FOLDER / (file := f"{path.name}.{codec}.uc")).unlink(missing_ok=True)
    return _made(file, f"{FASTDOOPY} compress -q {path.name} --codec {codec} -o -")


def pairs(coverage: int) -> tuple[Path, Path]:
    """Of 100 bases each, from E. coli."""
    options = f"-ss HS25 -l 100 -p -m 300 -s 30 -f {coverage} -rs 7 -na -i {text('ecoli').name}"
    simulate = f"art_illumina {options} -o mate >/dev/null"
    first, second = (
        _made(f"pairs{coverage}_{n}", f"{simulate}; cat mate{n}.fq; rm mate?.fq") for n in (1, 2)
    )
    return first, second


def sample(name: str) -> tuple[Path, Path, Path]:
    """Return the reads, the mates and the reference of "hx", "fly", "pneumo" or "unseen".

    hx is a simulated human at 4x of chrX. fly is real RNA-seq, and pneumo is real reads of a
    bacterium whose reference is another strain. unseen is simulated from a genome that nothing was
    tuned to.
    """
    if name == "hx":
        return resequenced("hx", text("chrX"), pairs=1_000_000, seed=1)
    if name == "unseen":
        return resequenced(name, text("H.Pylori/ELS37"), pairs=100_000, seed=31)
    if name == "fly":
        unpack = f"curl -fsSL {AUGUSTUS} | tar xJO --wildcards '*/%s'"
        reads = [unpack % f"docs/tutorial2015/data/rnaseq{n}.fq" for n in (1, 2)]
        reference = unpack % "examples/chr2L/chr2L.sm.fa.gz" + " | gzip -d"
    else:
        fetch = f"curl -fsSL {BACTOPIA}/%s | gzip -d"
        reads = [fetch % f"reads/ERR1438863/main/qc/ERR1438863_R{n}.fastq.gz" for n in (1, 2)]
        reference = fetch % "assembly/GCF_001457635/main/assembler/GCF_001457635.fna.gz"
    first, second = (_made(f"{name}_{n}.fq", reads[n - 1]) for n in (1, 2))
    return first, second, _made(f"{name}_ref.fa", reference)


def resequenced(name: str, genome: Path, pairs: int, seed: int) -> tuple[Path, Path, Path]:
    """Return simulated NovaSeq reads of an individual, their mates, and the genome."""
    simulate = f"{_script('resequence')} {genome.name} {pairs} {seed} {name}.new"
    mates = FOLDER / f"{name}_2.fq"
    command = (
        f"{simulate}; mv {name}.new_2.fq {mates.name}; cat {name}.new_1.fq; rm {name}.new_1.fq"
    )
    return _made(f"{name}_1.fq", command), mates, genome


def cram(name: str, keeps_tags: bool = True) -> Path:
    """Return a sample as unsorted CRAM 3.1 at its `archive` setting, without its reference.

    It lacks the comments of the headers and, unless it `keeps_tags`, all tags of the mapper.
    """
    first, second, genome = sample(name)
    copy = f"{name}.cram.fa"  # samtools writes an index beside it
    view = f"REF_PATH=. samtools view -@2 -F0x900 -T {copy}"
    if keeps_tags:
        output, records = (
            f"{name}.cram",
            f"minimap2 -v1 -t2 -ax sr {copy} {first.name} {second.name}",
        )
    else:
        output, records = f"{name}.bare.cram", f"{view} -h {cram(name).name} | cut -f1-11"
    store = f"{records} | {view} -O cram,version=3.1,archive"
    return _made(output, f"cp {genome.name} {copy}; {store}; rm {copy}*")


def bgzipped_file(path: Path) -> Path:
    return _made(f"{path.name}.bgz", f"bgzip -@2 -c {path.name}")


def long_reads(errors: float) -> Path:
    """Return reads of about 15,000 bases of E. coli, as FASTA."""
    return _made(f"long{errors}.fa", f"{_script('genomes')} reads {text('ecoli').name} {errors}")


def padded(name: str, bases: int) -> Path:
    """Return a genome with as many random contigs as give it some size."""
    return _made(f"{name}+{bases}.fa", f"{_script('genomes')} padded {text(name).name} {bases}")


def _script(name: str) -> str:
    return f"{PYTHON} {shlex.quote(str(Path(__file__).with_name(f'{name}.py')))}"
