"""What a table means: its features, outcome and roles."""
