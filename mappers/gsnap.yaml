index: gmap_build {args} -D {index} -d ref {reference}
single: gsnap -D {index} -d ref -A sam -t {threads} --ordered {args} {reads}
paired: gsnap -D {index} -d ref -A sam -t {threads} --ordered {args} {reads} {mates}
file-args: -o --output-file --split-output --failed-input
quality-args: -J* -j* --quality-*
filter-args: --nofails --failsonly --only-concordant --omit-* --sam-multiple-primaries --merge-overlap
input-args: >-
  -q* --part --interleaved --force-single-end --filter-chastity --fastq-id-* --gunzip --bunzip2
fixed-args: -A* --format -D* --dir -d* --db
