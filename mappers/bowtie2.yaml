index: bowtie2-build --threads {threads} {args} {reference} {index}/ref
single: bowtie2 -p {threads} --reorder {args} -x {index}/ref -U {reads}
paired: bowtie2 -p {threads} --reorder {args} -x {index}/ref -1 {reads} -2 {mates}
fasta-args: -f
file-args: --un --un-* --al --al-* --met-file -S
quality-args: --phred* --solexa-quals --int-quals
filter-args: --no-unal
input-args: -s* --skip -u* --upto --qupto -1 -2 -U --interleaved -b -c -r -F* --tab[56] --qseq
