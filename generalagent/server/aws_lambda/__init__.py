"""The server as a function of AWS Lambda, which an export's `handler.py` starts."""
