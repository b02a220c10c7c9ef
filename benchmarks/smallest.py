"""columnar-max beside the strongest packaged peers, and its cost on one thread."""

from benchmarks import datasets
from benchmarks.datasets import SCRATCH
from benchmarks.measure import FASTDOOPY, header, in_turn, output_size, row, verdict

# The best ratio of SPRING and fqz_comp, which Debian lacks; for art30, FASTdoopC's with SPRING.
TO_BEAT = {"sra": 6.88, "hiseq": 4.76, "nanopore": 2.32, "pacbio": 3.06, "art30": 12.2}


def main() -> None:
    header("Set", "Ratio", "Peer", "Target", "Compress", "Decompress", "Memory")
    for name in (*TO_BEAT, "novaseq", "chrX"):
        text, archive = datasets.text(name), datasets.archive(name, "columnar-max")
        size = text.stat().st_size
        if name == "chrX":
            peer_name, peer = "xz -9", output_size("xz", "-9c", text)
        else:
            cram = "samtools", "import", "-@2", "-0", text, "-O", "cram,version=3.1,archive"
            peer_name, peer = "CRAM archive", output_size(*cram)
        ratio, target = size / archive.stat().st_size, max(TO_BEAT.get(name, 0), size / peer)
        runs = in_turn(
            f"{FASTDOOPY} compress -qt1 {text} -o {SCRATCH} --codec columnar-max",
            f"{FASTDOOPY} decompress -t1 {archive} -o -",
            output=SCRATCH,
            rounds=3,
        )
        row(
            name,
            f"{ratio:.2f}",
            f"{peer_name}: {size / peer:.2f}",
            verdict(f"{target:.2f}", ratio >= target),
            *(f"{size / 1e6 / run.cpu_seconds:.0f} MB/s" for run in runs),
            f"{max(run.peak_mb for run in runs):.0f} MB",
        )
