index: gmap_build {args} -D {index} -d ref {reference}
single: gsnap -D {index} -d ref -A sam -t {threads} --ordered {args} {reads}
paired: gsnap -D {index} -d ref -A sam -t {threads} --ordered {args} {reads} {mates}
file-args: -o --output-file --split-output --failed-input
quality-args: -J* -j* --quality-*
filter-args: --nofails --failsonly --only-concordant --omit-*
