"""What every model must pass before it is explained. No check knows a library."""
