"""Serves a project over HTTP. It needs the `serve` extra."""
