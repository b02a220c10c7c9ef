"""From inputs to records, batches and splits."""
