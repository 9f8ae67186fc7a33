"""A module for each command. Its `main` returns the exit status, or None for success."""
