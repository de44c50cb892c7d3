"""What the data support: tests, corrections and intervals."""
