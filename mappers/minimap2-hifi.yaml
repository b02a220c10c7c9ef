# PacBio HiFi reads. Beyond -I bases, the index would be cut in parts, and the SAM lose its header.
index: minimap2 -x map-hifi -t {threads} -I 1000G {args} -d {index}/ref.mmi {reference}
single: minimap2 -ax map-hifi -t {threads} {args} {index}/ref.mmi {reads}
file-args: -o* -d*
filter-args: --sam-hit-only
# A second preset would be mixed with the first.
fixed-args: -x* -ax*
indexing-args: -k* -w* -H*
