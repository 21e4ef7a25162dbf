"""Judges by its name and its value whether a variable holds a secret."""

import os
import re
from enum import IntEnum

# Patterns in this package are text, so that each is compiled at its first use and not at start-up.
_WORD_OF_NAME = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_PASSWORD = r"\w*(PASSWORD|PASSWD|PASSPHRASE)|(DB|SSH)?PASS|PWD|PW"
_TOKEN = r"\w*(TOKEN|SECRET)|(API|ACCESS|SECRET|PRIVATE|LICENSE|MASTER)KEY|PAT"
_KEY = r"KEYS?|SECRETS|CREDENTIALS?|CREDS|AUTH|AUTHORIZATION|DSN|WEBHOOK|COOKIE|SALT"
# A name that ends in one of these says something about a secret, and does not hold it.
_ABOUT = (
    r"PATH|FILE|FILENAME|DIR|FOLDER|SOCK|SOCKET|HOST|PORT|DOMAIN|ENDPOINT|URL|URI|ID|NAME|USER|USERNAME|EMAIL|ARN"
    r"|LIMIT|LENGTH|SIZE|COUNT|TTL|TIMEOUT|EXPIRY|EXPIRES|MODE|TYPE|METHOD|BACKEND|PROVIDER|ALGORITHM|PREFIX|HEADER"
    r"|FIELD|REGION|VERSION|ENABLED|COMMAND|CMD|MODEL|ISSUER|AUDIENCE|SCOPES?"
)
_KINDS_OF_PLAIN_KEY = r"PUBLIC|PUBLISHABLE|(CACHE|SORT|PARTITION|PRIMARY|FOREIGN|IDEMPOTENCY|ROUTING|CONFIG)KEY"
_PLACEHOLDER = (
    r"(?i)\$\w+|.*(\$[{(]|\{\w*\}|\{\{|%\(|<\w[\w -]*>|\[masked-).*|%\w+%?|(.)\2*|.*(xxxx|\*\*\*|\.\.\.).*"
    r"|(your|insert|replace|enter)[-_ ][a-z_ -]*|[a-z_ -]*[-_ ]here|change[-_ ]?(me|this|it)"
    r"|(my|the|test|your|example|dummy|fake)?[-_]?(pass|passwd|password|passphrase|pwd?|secret|token|key|api[-_]?key)"
    r"|postgres|postgresql|mysql|redis|root|admin|administrator|guest|user|test|example|foo|bar|placeholder|redacted"
)
_PLAIN_WORDS = r"[A-Za-z][a-z]*+([-_. ][A-Za-z][a-z]*+)*+|[A-Z_]++"
_SHORTEST_NUMBER = 12


class Naming(IntEnum):
    """How strongly a name suggests a secret."""

    NONE = 0
    KEY = 1  # as many things are called that are no secret
    TOKEN = 2
    PASSWORD = 3


_SHORTEST = {Naming.KEY: 8, Naming.TOKEN: 8, Naming.PASSWORD: 6}
_SHORTEST_IN_WORDS = {Naming.KEY: 20, Naming.TOKEN: 12, Naming.PASSWORD: 12}


def naming(name: str) -> Naming:
    words = [word.upper() for word in re.findall(_WORD_OF_NAME, name)]
    joined = "".join(words)
    if not words or name == "PWD" or re.search(_KINDS_OF_PLAIN_KEY, joined):
        return Naming.NONE
    if re.fullmatch(_ABOUT, words[-1]) and not joined.endswith(("WEBHOOKURL", "SECRETID")):
        return Naming.NONE
    if any(re.fullmatch(_PASSWORD, word) for word in words):
        return Naming.PASSWORD
    if any(re.fullmatch(_TOKEN, word) for word in [*words, "".join(words[-2:])]):
        return Naming.TOKEN
    return Naming.KEY if any(re.fullmatch(_KEY, word) for word in words) else Naming.NONE


def is_placeholder(value: str) -> bool:
    """Whether it stands where a secret would, as `${PASS}` and `changeme` do."""
    return len(value) < 100 and bool(re.fullmatch(_PLACEHOLDER, value))


def is_distinctive(value: str, named: Naming) -> bool:
    """Whether a value with such a name is a secret that can be masked everywhere, with no harm to ordinary text."""
    if not named or len(value) < _SHORTEST[named] or is_placeholder(value) or _is_path(value):
        return False
    if re.fullmatch(r"[\d.,:_-]+", value):
        return len(value) >= _SHORTEST_NUMBER
    if re.fullmatch(_PLAIN_WORDS, value):
        return len(value) >= _SHORTEST_IN_WORDS[named]
    return True


def is_credential(name: str, value: str) -> bool:
    """Whether a variable would let a program log in, however weak its value is."""
    if name in ("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY") or name.startswith("AWS_CONTAINER_CREDENTIALS"):
        return True
    named = naming(name)
    is_switch = value.lower() in ("", "0", "1", "true", "false", "yes", "no")
    return (named >= Naming.TOKEN and not is_switch) or is_distinctive(value, named)


def _is_path(value: str) -> bool:
    """A key in base64 can start with a slash too, but has many capitals."""
    if re.fullmatch(r"[\w./-]{1,200}\.(pem|key|json|crt|p12|pub|txt|ya?ml)", value):
        return True
    if not value.startswith(("/", "~/", "./", "../")):
        return False
    capitals = sum(map(str.isupper, value))
    return capitals * 5 < len(value) or os.path.lexists(value)
