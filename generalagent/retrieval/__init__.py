"""Finding the passages of the user's documents that bear on a question."""
