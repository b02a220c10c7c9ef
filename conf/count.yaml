task: count
input: [build/sample.uc, examples/sample.fastq.gz]
output: build/counts.tsv
threads: 2
