# SPRING, for FASTQ. Add -l to the first command for reads over 511 bases.
# Debian's and PyPI's packages called "spring" are other programs.
compress: {cmd: spring -c -t 1, ext: spring}
decompress: {cmd: spring -d -t 1, ext: fastq}
io: {input.flag: -i, output.flag: -o}
formats: fastq
