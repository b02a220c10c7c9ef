# With -k or -a, it marks every alignment as primary. It leaves out the reads that are over -m.
index: bowtie-build --threads {threads} {args} {reference} {index}/ref
single: bowtie -S -p {threads} --reorder {args} -x {index}/ref {reads}
paired: bowtie -S -p {threads} --reorder {args} -x {index}/ref -1 {reads} -2 {mates}
fasta-args: -f
file-args: --un --al --max
quality-args: --phred* --solexa* --integer-quals
filter-args: --no-unal -k* -a --all -m*
input-args: -s* --skip -u* --qupto -1 -2 --12 --interleaved -c -r -F* -Q* --quals --Q[12]
