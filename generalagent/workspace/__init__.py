"""The workspace: the conversation, saved state and file history. `docs/workspaces.md` describes the format."""
