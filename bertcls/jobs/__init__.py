"""The public functions, one a file, and the steps that they share."""
