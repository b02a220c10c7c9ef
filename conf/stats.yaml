task: stats
input: build/sample.uc
output: build/stats.tsv
report: build/quality
