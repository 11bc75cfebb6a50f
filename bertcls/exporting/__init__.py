"""Writing a saved model in the formats of other runtimes, and checking the result."""
