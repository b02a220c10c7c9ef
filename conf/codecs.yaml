# Without an input, this lists the codecs instead.
task: codecs
input: examples/sample.fastq.gz
