# By default it would cut a read's name at the first slash.
index: >-
  STAR --runMode genomeGenerate --runThreadN {threads} --genomeSAindexNbases {suffix-bases}
  --genomeChrBinNbits {bin-bits} {args} --genomeDir {index} --genomeFastaFiles {reference}
single: >-
  STAR --runThreadN {threads} --outStd SAM --outSAMunmapped Within --outSAMorder PairedKeepInputOrder
  --readNameSeparator space {args} --genomeDir {index} --readFilesIn {reads}
paired: >-
  STAR --runThreadN {threads} --outStd SAM --outSAMunmapped Within --outSAMorder PairedKeepInputOrder
  --readNameSeparator space {args} --genomeDir {index} --readFilesIn {reads} {mates}
file-args: >-
  --quantMode --outReadsUnmapped --outWigType --outFileNamePrefix --outTmpDir --soloType
  --chimSegmentMin
quality-args: --outQSconversionAdd --readQualityScoreBase
filter-args: --outSAMfilter --outSAMprimaryFlag
input-args: --readFiles* --readMapNumber --outSAMreadID
fixed-args: >-
  --runThreadN --outStd --outSAMunmapped --outSAMorder --outSAMtype --readNameSeparator BySJout
  --genomeSAindexNbases --genomeChrBinNbits
pooling-args: --twopassMode
