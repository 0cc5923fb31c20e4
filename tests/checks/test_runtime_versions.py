from dataclasses import replace

from bootstrap.artifacts.needs import Artifact, with_tools_at_hand
from bootstrap.checks.topics.runtime_versions import members_run_the_files_versions
from tests.facts.recording import recorded
from tests.facts.running import found, running
from tests.plan.planned import note

ID = "runtime-version-not-applied"


def about(cluster, field):
    return {item.host: item for item in found(cluster, ID) if item.message.startswith(f"versions.{field} ")}


def test_a_packages_older_containerd_is_one_note_for_all_members():
    findings = found(running(), ID)
    assert [item.host for item in findings] == ["cp-1", "w-1", "w-2"]
    ((severity, message),) = {(item.severity, item.message) for item in findings}
    assert severity == "info" and "is 1.7.24, and it has containerd 1.6.20 (/usr/bin/containerd): a package" in message


def test_the_fix_is_a_maintain_command_and_nothing_is_said_where_kubewright_installed_the_program():
    cluster = running()
    cluster.edit("runc: 1.1.5", "runc: v1.2.0")
    for host in ("w-1", "w-2"):
        cluster.hosts[host]["tools"]["runc"] = "/usr/local/bin/runc"
    note(cluster, "w-1", files={"/usr/local/bin/runc": {}})
    findings = about(cluster, "runc")
    assert {host: item.severity for host, item in findings.items()} == {"cp-1": "info", "w-2": "info"}
    assert "kubewright maintain" in findings["cp-1"].fix and "$(dpkg -S /usr/sbin/runc " in findings["cp-1"].fix
    assert "Kubewright did not install it" in findings["w-2"].message


def test_cni_plugins_that_were_replaced_by_hand_are_no_longer_reported():
    cluster = running()
    cluster.edit("cniPlugins: 1.1.1", "cniPlugins: 1.9.1")
    cluster.hosts["w-1"]["cni_plugin"] = "CNI loopback plugin v1.9.1\n"
    for host in ("w-1", "w-2"):
        note(cluster, host, files={})
    ((host, item),) = about(cluster, "cniPlugins").items()
    assert host == "w-2" and "unknown version" in item.message


def test_new_hosts_an_older_version_and_a_version_that_the_file_does_not_name_are_quiet():
    assert found(recorded("bare"), ID) == []
    cluster = running()
    cluster.edit("containerd: 1.7.24", "containerd: 1.6.19")
    assert found(cluster, ID) == []
    cluster.edit("containerd: 1.6.19, ", "")
    change = cluster.change()
    spec = with_tools_at_hand(change.spec, [Artifact("containerd", "2.1.0", "amd64")])
    assert spec.cluster.versions.containerd == "2.1.0"
    assert list(members_run_the_files_versions(replace(change, spec=spec))) == []
