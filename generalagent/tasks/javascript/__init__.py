"""JavaScript as a project's language: read with tree-sitter, and run by Node."""
