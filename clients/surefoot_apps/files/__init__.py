"""Study files, and results in and out as CSV and JSON Lines."""
