"""Text from users and hosts, made safe to show."""

import base64
import json
import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECRETS = (
    (re.compile(r"\b([a-z0-9]{6})\.[a-z0-9]{16}\b"), r"\1.****************"),
    (re.compile(r"(?<=://)([^/\s:@]*):[^/\s]*@"), r"\1:****@"),
    (re.compile(r"(--certificate-key[= ]+|certificateKey: *)\S+"), r"\1****"),
    (re.compile(r"(AGE-SECRET-KEY-)\S+"), r"\1****"),
    (re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)", re.DOTALL), "****"),
)
SOUGHT_FROM = 6
"""A shorter secret is hidden where it stands, but is not sought elsewhere: it would match ordinary words."""
_hidden: list[str] = []


def hide(*secrets: str) -> None:
    """From now on `masked` hides these too: as they are, as an error would quote them, and in base64."""
    sought = [secret for secret in secrets if len(secret.strip()) >= SOUGHT_FROM]
    forms = {form for text in sought for form in (text.strip(), json.dumps(text.strip())[1:-1])}
    forms |= {base64.b64encode(text.encode()).decode() for text in sought}
    _hidden[:] = sorted({*_hidden, *forms}, key=len, reverse=True)


def printable(text: str) -> str:
    """Spell out control characters, so that no escape code reaches a terminal."""
    return _CONTROL.sub(lambda match: match.group().encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def masked(text: str) -> str:
    """Hide bootstrap tokens, certificate keys, private keys, passwords in URLs, and the config's secrets."""
    for secret in _hidden:
        text = text.replace(secret, "****")
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def with_port(address: str, port: int | str) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
