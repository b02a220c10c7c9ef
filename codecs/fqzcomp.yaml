# fqz_comp 4. -P keeps it on one thread.
compress: {cmd: fqz_comp -P, ext: fqz}
decompress: {cmd: fqz_comp -P -d, ext: fastq}
formats: fastq
