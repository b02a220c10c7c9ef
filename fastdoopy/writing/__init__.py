"""From records and texts to archives, sequence files and tables."""
