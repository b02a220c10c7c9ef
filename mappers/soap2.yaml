# One thread keeps the reads in order. Debian's soapaligner lacks 2bwt-builder.
index: 2bwt-builder {reference}
single:
  - soap -p 1 {args} -D {reference}.index -a {reads} -o hits.soap
  - soap2sam.pl hits.soap
paired:
  - soap -p 1 {args} -D {reference}.index -a {reads} -b {mates} -o pairs.soap -2 singles.soap
  - soap2sam.pl -p pairs.soap singles.soap
reports-every-read: false
file-args: -u
