# SPRING, for FASTA with each read on one line.
compress: {cmd: spring -c -t 1 --fasta-input, ext: spring}
decompress: {cmd: spring -d -t 1, ext: fasta}
io: {input.flag: -i, output.flag: -o}
formats: fasta
