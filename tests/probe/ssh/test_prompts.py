import io

import pytest

from bootstrap.cli.prompts import TerminalPrompter


@pytest.mark.parametrize(
    ("typed", "trusted"), [("Yes\n", True), ("SHA256:abc\n", True), ("SHA256:abd\n", False), ("\n", False), ("", False)]
)
def test_only_a_yes_or_the_fingerprint_trusts_a_key(monkeypatch, capsys, typed, trusted):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert TerminalPrompter().trust("cp-1", "ssh-ed25519", "SHA256:abc") is trusted
    shown = capsys.readouterr()
    assert (shown.out, "SHA256:abc" in shown.err) == ("", True)
