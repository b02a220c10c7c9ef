task: decompress
input: build/sample.uc
output: build/sample.fastq.zst
