# Short reads. Beyond -I bases, the index would be cut in parts, and the SAM lose its header.
index: minimap2 -x sr -t {threads} -I 1000G {args} -d {index}/ref.mmi {reference}
single: minimap2 -ax sr -t {threads} {args} {index}/ref.mmi {reads}
paired: minimap2 -ax sr -t {threads} {args} {index}/ref.mmi {reads} {mates}
file-args: -o* -d*
filter-args: --sam-hit-only
# A second preset would be mixed with the first.
fixed-args: -x* -ax*
indexing-args: -k* -w* -H*
