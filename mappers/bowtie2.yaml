index: bowtie2-build --threads {threads} {args} {reference} {index}/ref
single: bowtie2 -p {threads} --reorder {args} -x {index}/ref -U {reads}
paired: bowtie2 -p {threads} --reorder {args} -x {index}/ref -1 {reads} -2 {mates}
fasta-args: -f
