import pytest

from bootstrap.core.findings import Blocked
from bootstrap.probe.ssh.access import Access


@pytest.mark.parametrize("content", [b" p#w ", b" p#w \n", b" p#w \r\n\r\n", b"\xef\xbb\xbf p#w \n"])
def test_a_password_file_is_its_first_line_and_beats_the_environment(tmp_path, monkeypatch, content):
    monkeypatch.setenv("KUBEWRIGHT_SSH_PASSWORD", "other")
    (tmp_path / "password").write_bytes(content)
    assert Access(password_file=tmp_path / "password").passwords.get("a") == " p#w "


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"\npw", "empty"), ("pw".encode("utf-16"), "UTF-8")]
)
def test_an_unusable_password_file_blocks_with_the_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "password").write_bytes(content)
    with pytest.raises(Blocked, match=cause):
        Access(sudo_password_file=tmp_path / "password")
