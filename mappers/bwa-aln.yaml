index: bwa index {args} -p {index}/ref {reference}
single:
  - bwa aln -t {threads} {args} {index}/ref {reads} > 1.sai
  - bwa samse {final-args} {index}/ref 1.sai {reads}
paired:
  - bwa aln -t {threads} {args} {index}/ref {reads} > 1.sai
  - bwa aln -t {threads} {args} {index}/ref {mates} > 2.sai
  - bwa sampe {final-args} {index}/ref 1.sai 2.sai {reads} {mates}
file-args: -f*
quality-args: -I
input-args: -b* -0 -1 -2 -Y
