# For pairs, add the key "mates". Without the key "clusters", their number is estimated.
task: bin
input: build/sample.uc
clusters: 2
write-reads: true
output: build/bins
