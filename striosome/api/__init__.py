"""The public functions: one file for each command, with its result."""
