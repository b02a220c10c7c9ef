"""Maps reads in chunks with any mapper, to one SAM or BAM file."""
