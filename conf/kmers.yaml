task: kmers
input: build/sample.uc
k: 21
min-count: 1
output: build/kmers.parquet
histogram: build/spectrum.tsv
