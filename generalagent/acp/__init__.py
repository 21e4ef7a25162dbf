"""The Agent Client Protocol, by which an editor drives an agent. It needs the `acp` extra."""
