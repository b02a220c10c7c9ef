task: compare
input: [build/sample.uc, examples/reference.fa]
metric: bray-curtis
filter: none
output: build/similarities.tsv
plot: build/similarities.png
