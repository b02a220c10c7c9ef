# One thread keeps the reads in order. Debian's soapaligner lacks 2bwt-builder.
# soap2sam.pl marks every read as a mate, and with -p as properly paired.
index: 2bwt-builder {reference}
single:
  - soap -p 1 {args} -D {reference}.index -a {reads} -o hits.soap
  - soap2sam.pl hits.soap > as-mates
  - perl -pe 's/\t(\d+)/"\t" . ($1 & 16)/e' as-mates > singles.sam
paired:
  - soap -p 1 {args} -D {reference}.index -a {reads} -b {mates} -o pairs.soap -2 singles.soap
  - soap2sam.pl -p pairs.soap > pairs.sam
  - soap2sam.pl singles.soap > singles.sam
output: pairs.sam singles.sam
reports-every-read: false
file-args: -u* -o* -2*
input-args: -t -a* -b*
