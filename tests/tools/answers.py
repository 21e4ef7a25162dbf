"""Pages for the stand-in web server."""

import json


def as_json(value, status=200):
    return status, "application/json", json.dumps(value).encode()
