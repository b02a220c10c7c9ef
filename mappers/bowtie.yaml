index: bowtie-build {args} {reference} {index}/ref
single: bowtie -S -p {threads} --reorder {args} -x {index}/ref {reads}
paired: bowtie -S -p {threads} --reorder {args} -x {index}/ref -1 {reads} -2 {mates}
fasta-args: -f
file-args: --un --al --max
quality-args: --phred* --solexa* --integer-quals
filter-args: --no-unal
