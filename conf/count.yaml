task: count
input: [build/sample.uc, examples/reference.fa]
output: build/counts.tsv
threads: 2
