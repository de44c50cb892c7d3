"""Our networks, and the adapters that turn any model into one predict function."""
