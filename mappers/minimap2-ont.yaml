# Nanopore reads. Beyond -I bases, the index would be cut in parts, and the SAM lose its header.
index: minimap2 -x map-ont -t {threads} -I 1000G {args} -d {index}/ref.mmi {reference}
single: minimap2 -ax map-ont -t {threads} {args} {index}/ref.mmi {reads}
file-args: -o* -d*
filter-args: --sam-hit-only
# This preset is the default, and sets nothing, so another may follow it.
indexing-args: -k* -w* -H* -x* -ax*
