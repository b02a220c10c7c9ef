# Untested. TopHat pools its evidence for junctions over all reads, so chunks lose some.
# Unless it finds the FASTA under the name of the index, it rebuilds that for every chunk.
index: bowtie2-build --threads {threads} {args} {reference} {index}/reference
single: tophat -p {threads} {args} -o out {index}/reference {reads}
paired: tophat -p {threads} {args} -o out {index}/reference {reads} {mates}
output: out/accepted_hits.bam out/unmapped.bam
reports-every-read: false
quality-args: --phred64-quals --solexa* --integer-quals
file-args: -o* --output-dir --tmp-dir
input-args: -C --color -Q --quals
