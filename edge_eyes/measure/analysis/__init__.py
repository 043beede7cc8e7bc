"""`edge-eyes analyse`: tables, a timeline and a summary for each of many videos."""
