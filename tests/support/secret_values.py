"""Made-up secrets of other programs."""

import base64
import random
import textwrap

TOKEN = "v9Kq27TzLm04Xw8Rb"  # known only by the name of its variable
GITHUB = "ghp_" + "a1B2c3" * 6
KEY_LINES = textwrap.wrap(base64.b64encode(random.Random(0).randbytes(1210)).decode(), 64)
_LABEL = "RSA PRIVATE KEY"
PRIVATE_KEY = "\n".join([f"-----BEGIN {_LABEL}-----", *KEY_LINES, f"-----END {_LABEL}-----", ""])
