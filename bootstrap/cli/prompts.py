"""Questions for the operator at a terminal, asked on standard error."""

import getpass
import sys

from bootstrap.cli.output import say
from bootstrap.core.text import printable


class TerminalPrompter:
    """Only for when standard input is a terminal."""

    def trust(self, host: str, key_type: str, fingerprint: str) -> bool:
        say(f"The host key of {host} is not known yet: {key_type} {fingerprint}")
        print("Trust it and record it? [y/N, or paste the fingerprint] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline().strip()
        return answer.lower() in ("y", "yes") or answer == fingerprint

    def secret(self, question: str) -> str | None:
        try:
            return getpass.getpass(f"{printable(question)}: ", stream=sys.stderr) or None
        except EOFError:
            return None
