# For pairs, add the key "mates". This needs minimap2 on PATH.
task: align
input: build/sample.uc
reference: examples/reference.fa
mapper: minimap2
read-group: ID:lane1\tSM:sample
sort: true
output: build/sample.bam
