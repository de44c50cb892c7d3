"""Columns that are exact functions of others, and so must move with them."""
