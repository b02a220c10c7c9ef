index: >-
  STAR --runMode genomeGenerate --runThreadN {threads} --genomeSAindexNbases {suffix-bases} {args}
  --genomeDir {index} --genomeFastaFiles {reference}
single: >-
  STAR --runThreadN {threads} --outStd SAM --outSAMunmapped Within --outSAMorder PairedKeepInputOrder
  {args} --genomeDir {index} --readFilesIn {reads}
paired: >-
  STAR --runThreadN {threads} --outStd SAM --outSAMunmapped Within --outSAMorder PairedKeepInputOrder
  {args} --genomeDir {index} --readFilesIn {reads} {mates}
