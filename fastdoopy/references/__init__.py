"""Reference genomes: how they are packed, named, cached and found."""
