compress: {cmd: bzip2 -9}
decompress: {cmd: bzip2 -d}
io: {stdin: true, stdout: true}
block-size: 8M
