"""The workspace: the conversation, saved state and file history. `docs/workspaces.md` describes the format."""

from generalagent.workspace.workspace import Moved, Workspace

__all__ = ["Moved", "Workspace"]
