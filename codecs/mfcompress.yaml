# MFCompress.
compress: {cmd: MFCompressC -t 1 -p 1, ext: mfc}
decompress: {cmd: MFCompressD -t 1, ext: fasta}
io: {output.flag: -o, reverse: true}
formats: fasta
