"""Text from users and hosts, made safe to show."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECRETS = (
    (re.compile(r"\b([a-z0-9]{6})\.[a-z0-9]{16}\b"), r"\1.****************"),
    (re.compile(r"(?<=://)([^/\s:@]*):[^/\s]*@"), r"\1:****@"),
    (re.compile(r"(--certificate-key[= ]+|certificateKey: *)\S+"), r"\1****"),
    (re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)", re.DOTALL), "****"),
)


def printable(text: str) -> str:
    """Spell out control characters, so that no escape code reaches a terminal."""
    return _CONTROL.sub(lambda match: match.group().encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def masked(text: str) -> str:
    """Hide bootstrap tokens, certificate keys, private keys and passwords in URLs."""
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def with_port(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
