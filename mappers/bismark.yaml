# It runs two or four copies of Bowtie 2 by itself, and --parallel would reorder the reads.
index: bismark_genome_preparation {args} {index}
single: bismark {args} {index} {reads}
paired: bismark {args} {index} -1 {reads} -2 {mates}
fasta-args: -f
output: "*.bam"
reports-every-read: false
file-args: --un --unmapped --ambiguous --ambig_bam -o --output_dir --temp_dir --nucleotide_coverage
quality-args: --phred* --solexa*
input-args: -s --skip -u --upto --se --single_end -1 -2
fixed-args: --sam --cram --genome --genome_folder
indexing-args: --hisat2 --minimap2 --mm2
