"""From bytes to a table, with nothing statistical."""
