import base64
import hashlib


class Sending:
    """A host that hands over its part of a backup. With `cut`, the connection ends after that many characters."""

    def __init__(self, content, cut=None):
        text = f"{hashlib.sha256(content).hexdigest()}  -\n".encode() + base64.encodebytes(content)
        self._lines = iter(text[:cut].splitlines(keepends=True))

    def readline(self, timeout):
        return next(self._lines, b"")

    def close(self):
        pass
