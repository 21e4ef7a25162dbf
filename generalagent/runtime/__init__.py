"""Child processes, and the capture of what an action prints."""
