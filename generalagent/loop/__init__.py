"""The one agent loop. Start at `loop.py`."""
