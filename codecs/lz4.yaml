compress: {cmd: lz4 -q -c}
decompress: {cmd: lz4 -q -d -c}
io: {stdin: true, stdout: true}
block-size: 8M
