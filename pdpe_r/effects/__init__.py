"""Moves, changed tables and estimands, on numpy alone."""
