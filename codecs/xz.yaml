compress: {cmd: xz -6 -T1}
decompress: {cmd: xz -d -T1}
io: {stdin: true, stdout: true}
block-size: 16M
