# DSRC 2. It also decodes native .dsrc files.
compress: {cmd: dsrc c -t1, ext: dsrc}
decompress: {cmd: dsrc d -t1, ext: fastq}
formats: fastq
