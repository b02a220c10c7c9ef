"""Holds the FASTA and FASTQ grammar, and the forms in which records are handed out."""
