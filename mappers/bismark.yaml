# Untested.
index: bismark_genome_preparation {args} {index}
single: bismark {args} {index} {reads}
paired: bismark {args} {index} -1 {reads} -2 {mates}
fasta-args: -f
output: "*.bam"
reports-every-read: false
file-args: --un --unmapped --ambiguous --ambig_bam -o --output_dir
quality-args: --phred*
