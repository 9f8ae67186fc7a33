"""The public functions: one file for each thing that a user can ask for."""
