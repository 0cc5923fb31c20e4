from pathlib import Path

import pytest

from bootstrap.config.cluster import Ssh
from bootstrap.probe.ssh.settings import configured_hosts, read_settings


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "config"
    path.write_text("Host a\n HostName 127.0.0.1\n User ops\n Port 2200\n IdentityFile /keys/%r@%h\n ProxyJump gate\n")
    return path


def test_the_cluster_file_overrides_the_ssh_config(config):
    plain = read_settings("a", Ssh(configFile=config))
    assert (plain.user, plain.port, plain.files("identityfile")) == ("ops", 2200, [Path("/keys/ops@127.0.0.1")])
    own = read_settings("a", Ssh(configFile=config, user="me", port=22, identityFile="/my 100%", proxyJump="none"))
    assert (own.user, own.port, own.get("proxyjump")) == ("me", 22, None)
    assert own.files("identityfile")[0] == Path("/my 100%")


@pytest.mark.parametrize(
    ("jump", "expected"),
    [
        ("me@gate:2222", ("me", "gate", 2222, None)),
        ("ssh://me@gate:2222", ("me", "gate", 2222, None)),
        ("me@[::1]:2222", ("me", "::1", 2222, None)),
        ("one,two:23,me@corp@gate", ("me@corp", "gate", 22, "one,two:23")),
    ],
)
def test_the_last_hop_is_the_bastion(config, jump, expected):
    settings = read_settings("a", Ssh(configFile=config, proxyJump=jump))
    bastion = settings.bastion(settings.get("proxyjump"))
    assert (bastion.user, bastion.hostname, bastion.port, bastion.get("proxyjump")) == expected


def test_configured_hosts_follow_includes_and_skip_patterns(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert configured_hosts() == []
    (tmp_path / ".ssh/conf.d").mkdir(parents=True)
    (tmp_path / ".ssh/config").write_bytes(
        b'\xef\xbb\xbfHost a "b" # c\r\n HostName x\r\nInclude conf.d/* ~/.ssh/config\r\nhost=a w-? * !d e\r\n'
    )
    (tmp_path / ".ssh/conf.d/lab").write_text("\tHOST lab\n#Host old\n")
    assert configured_hosts() == ["a", "b", "lab", "e"]
