"""Binning on simulated mixtures, and comparing samples beside counting their k-mers."""

import tempfile
from pathlib import Path

import fastdoopy
from benchmarks import datasets
from benchmarks.measure import FASTDOOPY, header, in_turn, row, verdict
from benchmarks.metagenome import genome, simulate

# The defaults were chosen on the first strain of each species, with the seed 1.
STRAINS = {
    "E": ("E.Coli", "MG1655-K12", "DH1", "DH1"),
    "V": ("V.Cholerae", "O395", "H1", "O1_Inaba"),
    "S": ("S.Aureus", "COL", "N315", "RF122"),
    "H": ("H.Pylori", "G27", "Puno120", "Gambia94_24"),
}
# the species, their shares, the reads, whether they are pairs, and the target
SETS = {
    "L1": ("EV", (1, 1), 80_000, False, 0.985),
    "L2": ("SH", (1, 1), 40_000, False, 0.985),
    "L3": ("EVSH", (1, 1, 2, 8), 300_000, False, 0.985),
    "P1": ("EV", (1, 1), 200_000, True, 0.85),
    "P2": ("EVSH", (1, 1, 4, 4), 400_000, True, 0.93),
}
SAMPLES = 10


def mixture(name: str, trial: int, prefix: Path) -> tuple[list[Path], Path]:
    species, shares, count, paired, _ = SETS[name]
    genomes = {s: genome(datasets.text(f"{STRAINS[s][0]}/{STRAINS[s][trial]}")) for s in species}
    return simulate(prefix, genomes, count, paired=paired, shares=shares, seed=trial)


def binning(folder: Path) -> None:
    header("Set", "Figures", "F, K given", "F, K estimated", "Estimates", "Target")
    for name, (species, *_, target) in SETS.items():
        given, estimated = [], []
        for trial in (3, 2, 1):
            files, truth = mixture(name, trial, folder / "mix")
            options = {"output": folder / "bins", "truth": truth, "force": True}
            given.insert(0, fastdoopy.bin(*files, clusters=len(species), **options))
            estimated.insert(0, fastdoopy.bin(*files, **options))
        (run,) = in_turn(f"{FASTDOOPY} bin -qft2 {' '.join(map(str, files))} -o {folder}/bins")
        scores = [[each.scores.f_measure for each in runs] for runs in (given, estimated)]
        row(
            name,
            run,
            *(", ".join(f"{score:.3f}" for score in each) for each in scores),
            ", ".join(str(len(each.sizes)) for each in estimated) + f" of {len(species)}",
            verdict(str(target), min(map(min, scores)) >= target),
        )


def comparing(folder: Path) -> None:
    header("Ten samples", "Options", "compare", "kmers", "Cost", "Target")
    for name in ("art100", "pacbio"):
        (samples := folder / name).mkdir()
        for shard in range(1, SAMPLES + 1):
            fastdoopy.cat(
                datasets.text(name), output=samples / str(shard), shard=f"{shard}/{SAMPLES}"
            )
        for memory, metric in (("4G", "cosine"), ("600M", "cosine"), ("4G", "jensen-shannon")):
            shared, output = f"-qt2 {samples} --memory {memory}", folder / "out.parquet"
            compared, counted = in_turn(
                f"{FASTDOOPY} compare {shared} --metric {metric}",
                f"{FASTDOOPY} kmers {shared} -k20 --min-count 2 -o {output}",
                output=output,
                rounds=3,
            )
            cost = compared.seconds / counted.seconds
            row(
                name,
                f"{metric}, {memory}",
                compared,
                counted,
                f"{cost:.2f}x",
                verdict("1.3x", cost <= 1.3),
            )


def main() -> None:
    for part in (binning, comparing):
        datasets.FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder:
            part(Path(folder))
        print()
