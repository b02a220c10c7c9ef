"""What running needs from the machine: threads, processes, its limits and reports of progress."""
