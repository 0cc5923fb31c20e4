import subprocess

import pytest

from tests.probe.ssh.servers import Answers, keygen, new_key, only, public


def plain_ssh_trusts(site, alias):
    argv = ["ssh", "-F", site.config, "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes", alias, "true"]
    return subprocess.run(argv, capture_output=True, input=b"").returncode == 0


def certified(site, *options, principal="127.0.0.1", kind="ecdsa"):
    """A host whose certificate is for a key other than the one that a client would choose."""
    authority, key = new_key(site.folder / "ca"), new_key(site.folder / "certified", kind)
    keygen("-s", authority, "-h", "-I", "host", "-n", principal, *options, f"{key}.pub")
    site.know(f"@cert-authority 127.0.0.* {public(authority)}")
    return site.sshd(f"HostKey {key}", f"HostCertificate {key}-cert.pub", known=False)


def test_an_unknown_key_is_shown_and_refused_whatever_the_config_says(site, pool):
    server = site.sshd(known=False)
    finding = only(pool().open([site.node("a", server, "StrictHostKeyChecking no")]), "ssh-host-key-unknown")
    assert keygen("-lf", server.key).split()[1] in finding.message
    assert not site.known_hosts.exists()
    assert "Accepted" not in server.log.read_text()


@pytest.mark.parametrize("hashed", ["yes", "no"])
def test_a_key_accepted_by_the_flag_is_recorded_for_openssh(site, pool, hashed):
    site.known_hosts.write_text("# no newline")
    node = site.node("a", site.sshd(known=False), f"HashKnownHosts {hashed}")
    assert pool(accept_new_host_keys=True).open([node]) == []
    assert ("127.0.0.1" in site.known_hosts.read_text()) == (hashed == "no")
    assert plain_ssh_trusts(site, "a")
    assert pool().open([node]) == []


@pytest.mark.parametrize("trusting", [True, False])
def test_the_operator_is_asked_once_about_a_key(site, pool, trusting):
    server, prompter = site.sshd(known=False), Answers(trusting=trusting)
    findings = pool(prompter=prompter).open([site.node(name, server) for name in "ab"])
    assert prompter.asked == [(server.name, "ssh-ed25519", keygen("-lf", server.key).split()[1])]
    assert [finding.id for finding in findings] == ([] if trusting else ["ssh-host-key-unknown"] * 2)


def test_a_changed_key_blocks_despite_flag_prompt_and_config(site, pool):
    server = site.sshd(known=False)
    site.know(f"# first\n{server.name} {public(site.key)}")
    connections = pool(accept_new_host_keys=True, prompter=Answers(trusting=True))
    node = site.node("a", server, "StrictHostKeyChecking no")
    finding = only(connections.open([node]), "ssh-host-key-changed")
    assert (finding.file, finding.line) == (str(site.known_hosts), 2)
    subprocess.run(finding.fix.partition("right: ")[2], shell=True, check=True, capture_output=True)
    assert connections.open([node]) == []


@pytest.mark.parametrize("by", ["marker", "setting"])
def test_a_revoked_key_blocks_though_it_is_known(site, pool, by):
    server = site.sshd()
    if by == "marker":
        site.know(f"@revoked * {public(server.key)}")
    node = site.node("a", server, f"RevokedHostKeys {server.key}.pub" if by == "setting" else "")
    only(pool(accept_new_host_keys=True).open([node]), "ssh-host-key-revoked")


def test_a_host_known_only_by_its_rsa_key_is_not_changed(site, pool, openssh_gets_in):
    rsa = new_key(site.folder / "rsa", "rsa", "", "-b", "2048")
    server, connections = site.sshd(f"HostKey {rsa}", known=False), pool()
    site.know(f"{server.name} {public(rsa)}")
    assert connections.open([site.node("a", server)]) == []
    openssh_gets_in(connections, "a")


def test_keys_are_found_by_alias_without_the_port_and_in_the_global_file(site, pool):
    server, everyones = site.sshd(known=False), site.folder / "global"
    everyones.write_text(f"  other,plant-7 {public(server.key)} a comment\r\n")
    assert pool().open([site.node("a", server, "HostKeyAlias plant-7", f"GlobalKnownHostsFile {everyones}")]) == []
    site.know(f"127.0.0.1 {public(server.key)}")
    assert pool().open([site.node("b", server)]) == []
    assert plain_ssh_trusts(site, "b")


def test_openssh_vouches_for_a_certified_key(site, pool, openssh_gets_in):
    connections = pool()
    assert connections.open([site.node("a", certified(site))]) == []
    openssh_gets_in(connections, "a")


@pytest.mark.parametrize(
    ("options", "principal", "reason"),
    [(["-V", "20200101:20200102"], "127.0.0.1", "expired"), ([], "other", "principal")],
)
def test_an_invalid_certificate_vouches_for_nothing(site, pool, options, principal, reason):
    node = site.node("a", certified(site, *options, principal=principal))
    assert reason in only(pool().open([node]), "ssh-host-key-unknown").message


def test_a_revoked_authority_blocks(site, pool):
    node = site.node("a", certified(site))
    site.know(f"@revoked * {public(site.folder / 'ca')}")
    only(pool(accept_new_host_keys=True).open([node]), "ssh-host-key-revoked")


def test_ansible_refuses_a_key_other_than_the_verified_one(site, pool, openssh_gets_in):
    server, connections = site.sshd(), pool()
    assert connections.open([site.node("a", server, "StrictHostKeyChecking no")]) == []
    connections["a"].login.host_key = public(site.key)
    with pytest.raises(AssertionError, match="Host key verification failed"):
        openssh_gets_in(connections, "a")


def test_a_key_that_cannot_be_recorded_is_not_trusted(site, pool):
    (in_the_way := site.folder / "file").touch()
    node = site.node("a", site.sshd(known=False), f"UserKnownHostsFile {in_the_way}/known_hosts")
    finding = only(pool(accept_new_host_keys=True).open([node]), "ssh-known-hosts-unwritable")
    assert finding.file == f"{in_the_way}/known_hosts"
