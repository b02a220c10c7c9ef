# Insert sizes are estimated for each batch. Without -K, a batch grows with the threads.
index: bwa index {args} -p {index}/ref {reference}
single: bwa mem -t {threads} -K 10000000 {args} {index}/ref {reads}
paired: bwa mem -t {threads} -K 10000000 {args} {index}/ref {reads} {mates}
file-args: -o* -f*
input-args: -p -[MYa5]p -p[MYa5]
