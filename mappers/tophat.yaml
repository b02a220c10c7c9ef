# Untested. TopHat pools its evidence for junctions over all reads, so chunks lose some.
index: bowtie2-build {args} {reference} {index}/ref
single: tophat -p {threads} {args} -o out {index}/ref {reads}
paired: tophat -p {threads} {args} -o out {index}/ref {reads} {mates}
output: out/accepted_hits.bam out/unmapped.bam
reports-every-read: false
quality-args: --phred64-quals --solexa*
