"""Many scans at once: batches, the result folder and its report."""
