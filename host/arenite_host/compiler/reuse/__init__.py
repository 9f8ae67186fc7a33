"""Reuses the rows of early layers that stay the same when a window of sound or readings slides on."""
