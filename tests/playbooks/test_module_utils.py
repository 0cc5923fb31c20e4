"""The parts of the modules that need no host, on a temporary folder."""

import json
import os
import socket
import subprocess
import sys
import tarfile
from contextlib import nullcontext
from subprocess import CompletedProcess

import pytest

from playbooks.library import kw_backup, kw_cleanup, kw_drain, kw_kubeadm, kw_kubelet, kw_wait_node
from playbooks.module_utils import (
    kw_evidence,
    kw_grpc,
    kw_host,
    kw_kube,
    kw_kubelet_files,
    kw_nodes,
    kw_rollback,
    kw_state,
)
from playbooks.module_utils.kw_contract import FailureCode, HostState, TaskFailure
from playbooks.module_utils.kw_host import Failure, listening_ports
from playbooks.module_utils.kw_inputs import Backup, Cleanup, Drain, Kubelet, KubeletEdit, WaitNode
from playbooks.module_utils.kw_operations import Operation
from playbooks.module_utils.kw_selectors import label_selector, selects


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    home, save = tmp_path / "home", kw_state.save
    for name, path in (("HOME", home), ("STATE", home / "state.json"), ("ORIGINALS", home / "originals")):
        monkeypatch.setattr(kw_state, name, path)
    monkeypatch.setattr(kw_state, "save", lambda state: save(state, kw_state.STATE))
    monkeypatch.setattr(kw_rollback, "KEPT", home / "rollback")
    for module in (kw_backup, kw_cleanup):
        monkeypatch.setattr(module, "BACKUP", home / "backup.tar")
    return home


def put(path, content):
    with kw_state.editing() as state:
        kw_state.claim(state, path, content)
    kw_host.write(path, content)


def undo(path):
    kw_state.undo_file(path, kw_state.load()["files"][str(path)])


def test_a_reset_removes_a_new_file_and_puts_back_the_operators_first_version(tmp_path):
    new, theirs = tmp_path / "made/new", tmp_path / "theirs"
    kw_host.write(theirs, b"caf\xe9", 0o640)
    for path in (new, theirs):
        put(path, "one")
        put(path, "two")
        undo(path)
    assert (new.exists(), theirs.read_bytes(), theirs.stat().st_mode & 0o777) == (False, b"caf\xe9", 0o640)
    assert kw_state.load()["folders"] == [str(new.parent)]


def test_a_reset_leaves_a_file_that_the_operator_has_edited_since(tmp_path):
    put(path := tmp_path / "file", "ours")
    path.write_text("theirs")
    undo(path)
    assert path.read_text() == "theirs"


def test_a_proven_cluster_is_never_taken_for_an_unfinished_init(monkeypatch):
    monkeypatch.setattr(kw_cleanup, "attempt", lambda *_: None)
    with kw_state.editing() as state:
        kw_state.begin(state, "init", "proof", "network")
    kw_cleanup.cleanup(Cleanup(proven=True))
    assert kw_state.load()["begun"] == ["network"]
    assert kw_state.STATE.stat().st_mode & 0o777 == 0o600


def test_a_rollback_has_the_files_from_before_the_first_try(tmp_path):
    path = tmp_path / "config.yaml"
    for content in ("old", "rewritten"):
        path.write_text(content)
        kw_rollback.keep("v1", [path, tmp_path / "absent"])
    kw_rollback.put_back("v1")
    assert (path.read_text(), kw_rollback.KEPT.exists()) == ("old", False)


def test_a_file_is_written_through_its_link_and_nothing_is_left_beside_it(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "real")
    kw_host.write(link, "text")
    assert link.is_symlink() and sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]


def test_a_backup_has_what_a_linked_path_leads_to(tmp_path, monkeypatch):
    monkeypatch.setattr("os.umask", lambda _: None)
    (tmp_path / "real").write_text("key")
    (link := tmp_path / "link").symlink_to("real")
    kw_backup.backup(Backup([str(link), str(tmp_path / "absent")]))
    with tarfile.open(kw_backup.BACKUP) as tar:
        assert tar.extractfile(f"files{link}").read() == b"key"


def test_a_wait_that_runs_out_gives_the_last_complaint():
    with pytest.raises(Failure, match="not yet"):
        kw_host.until(lambda: kw_host.require(False, "not yet"), 0, 0)


def test_a_command_sees_no_proxy_variable(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.example")
    assert "proxy.example" not in kw_host.run("env")


def test_a_control_plane_asks_its_own_api_server_also_over_ipv6(monkeypatch, tmp_path):
    monkeypatch.setattr(kw_kube, "MANIFESTS", tmp_path)
    flags = '- --advertise-address=fd00::1\n- --secure-port=1\n- "--secure-port=7443"\n'
    (tmp_path / "kube-apiserver.yaml").write_text(flags)
    assert kw_kube.own_server() == "https://[fd00::1]:7443"


@pytest.mark.parametrize("theirs", [False, True])
def test_only_kubewrights_own_cordon_is_lifted(monkeypatch, theirs):
    node = {"metadata": {"annotations": {}}, "spec": {"unschedulable": theirs}}

    def kubectl(*words):
        patch = json.loads(words[-1].removeprefix("--patch="))
        node["spec"] |= patch["spec"]
        node["metadata"]["annotations"] = {key: mark for key, mark in patch["metadata"]["annotations"].items() if mark}

    monkeypatch.setattr(kw_nodes, "get", lambda _: node)
    monkeypatch.setattr(kw_nodes, "kubectl", kubectl)
    kw_nodes.cordon("w-1")
    assert node["spec"]["unschedulable"]
    kw_nodes.uncordon("w-1")
    assert bool(node["spec"]["unschedulable"]) == theirs


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        (None, False),
        ({}, True),
        ({"matchLabels": {"app": "db"}}, False),
        ({"matchExpressions": [{"key": "app", "operator": "In", "values": ["web"]}]}, True),
        ({"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["a"]}]}, True),
        ({"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]}, False),
    ],
)
def test_a_budget_selects_as_kubernetes_does(selector, selected):
    assert selects(label_selector(selector), {"app": "web"}) == selected


def test_the_kubelets_reason_is_its_last_fatal_line():
    journal = 'Error: old\nE0101 1 run.go:72] "command failed" err="bad \\"gate\\""\nkubelet.service: Failed\n'
    assert kw_evidence.last_error(journal).startswith('bad "gate')


def test_protobuf_is_written_and_read_as_its_documentation_shows():
    assert kw_grpc.encode({3: {1: 150}, 2: "testing"}) == bytes.fromhex("1a03089601120774657374696e67")
    message = kw_grpc.Message(bytes.fromhex("1a03089601120774657374696e67"))
    assert (message.message(3).number(1), message.text(2)) == (150, "testing")


def test_huffman_coded_headers_are_read_as_rfc_7541_shows():
    block = bytes.fromhex("828785bf408825a849e95ba97d7f8925a849e95bb8e8b4bf")
    assert list(kw_grpc._header_strings(block)) == ["custom-key", "custom-value"]


def test_a_backup_follows_a_link_to_the_pki(tmp_path):
    kw_host.write(tmp_path / "vault/ca.key", "key")
    (folder := tmp_path / "kubernetes").mkdir()
    (folder / "pki").symlink_to(tmp_path / "vault")
    kw_backup.backup(Backup([str(folder)]))
    with tarfile.open(kw_backup.BACKUP) as tar:
        assert tar.getmember(f"files{folder}/pki/ca.key").isfile()


def test_a_drain_waits_until_every_node_has_its_new_kube_proxy(monkeypatch):
    def proxy(updated, unavailable):
        counts = {"desiredNumberScheduled": 3, "updatedNumberScheduled": updated, "numberUnavailable": unavailable}
        return {"items": [{"status": counts}]}

    answers, left = [proxy(1, 0), proxy(3, 1), proxy(3, 0)], []
    monkeypatch.setattr(kw_drain, "get", lambda _: answers.pop(0))
    monkeypatch.setattr(kw_drain, "attempt", lambda *_, **__: kw_host.attempt("true"))
    monkeypatch.setattr(kw_drain, "kubectl_command", lambda *_: [])
    monkeypatch.setattr(kw_nodes, "cordon", lambda _: left.append(len(answers)))
    kw_drain.drain(Drain("w-1", 5, [], after_proxy=True))
    assert left == [0]


def test_a_kubelet_that_runs_but_whose_node_is_not_ready_is_put_back(monkeypatch, tmp_path):
    kw_host.write(config := tmp_path / "config.yaml", "old")
    kw_rollback.keep("v1.34.3", [config])
    config.write_text("new")
    node = {"metadata": {"name": "w-1"}, "status": {"nodeInfo": {"kubeletVersion": "v1.34.3"}}}
    monkeypatch.setattr(kw_kubelet, "_restart", lambda *_: None)
    monkeypatch.setattr(kw_kubelet, "own_node", lambda _: node)
    monkeypatch.setattr(kw_kubelet, "READY_SECONDS", 0)
    monkeypatch.setattr(kw_evidence, "journal", lambda *_: "")
    with pytest.raises(Failure, match="were put back: w-1 is not Ready"):
        kw_kubelet.restart(Kubelet("v1.34.3", ready=WaitNode("w-1", "v1.34.3")))
    assert config.read_text() == "old"


@pytest.mark.parametrize("comes_back", [True, False])
def test_an_edited_kubelet_keeps_its_entries_or_is_rolled_back_without_them(monkeypatch, tmp_path, comes_back):
    kw_host.write(config := tmp_path / "config.yaml", "maxPods: 1\n")
    monkeypatch.setattr(kw_kubelet_files, "CONFIG", config)
    monkeypatch.setattr(kw_rollback, "KUBELET_FILES", [config])
    monkeypatch.setattr(kw_evidence, "journal", lambda *_: "")
    monkeypatch.setattr(
        kw_kubelet, "_restart", lambda _: kw_host.require(comes_back or "1" in config.read_text(), "no")
    )
    with kw_state.editing() as state:
        kw_state.begin(state, "unstored kubelet earlier")
    task = Kubelet("reconfigure", edit=KubeletEdit({"maxPods": 2}, {}, ["unstored kubelet maxPods"]))
    if comes_back:
        kw_kubelet.restart(task)
        begun = ["reconfigure kubelet", "unstored kubelet earlier", "unstored kubelet maxPods"]
    else:
        with pytest.raises(TaskFailure) as raised:
            kw_kubelet.restart(task)
        assert raised.value.outcome.host_state is HostState.ROLLED_BACK
        begun = ["unstored kubelet earlier"]
    assert (config.read_text(), kw_state.load()["begun"]) == (f"maxPods: {1 + comes_back}\n", begun)


def test_dropping_an_operation_takes_all_its_subjects_and_keeps_words_that_are_unknown():
    state = {"begun": ["kubelet", "kubelet config 1.34.3", "reboot", "restart a", "restart b", "unstored x"]}
    kw_state.drop(state, Operation.KUBELET, Operation.UNSTORED, Operation.RESTART.of("a"))
    assert state["begun"] == ["kubelet config 1.34.3", "reboot", "restart b"]


@pytest.mark.parametrize(
    ("output", "left"), [("", HostState.UNCHANGED), ("evicting pod default/web-1\n", HostState.PARTLY_DRAINED)]
)
def test_a_failed_drain_says_whether_it_evicted_pods(monkeypatch, output, left):
    monkeypatch.setattr(kw_drain, "log", [])
    monkeypatch.setattr(kw_drain, "attempt", lambda *_, **__: CompletedProcess([], 1, output, "error: timed out"))
    monkeypatch.setattr(kw_drain, "kubectl_command", lambda *_: [])
    for name in ("cordon", "uncordon", "pods_on"):
        monkeypatch.setattr(kw_nodes, name, lambda _: [])
    with pytest.raises(TaskFailure) as raised:
        kw_drain.drain(Drain("w-1", 5, []))
    assert raised.value.outcome.host_state is left


def test_the_wait_for_kubeadm_ends_and_gives_its_output(monkeypatch, tmp_path):
    kw_host.write(output := tmp_path / "kubeadm.log", "[etcd] waiting")
    monkeypatch.setattr(kw_kubeadm, "OUTPUT", output)
    monkeypatch.setattr(kw_kubeadm, "DEADLINE_SECONDS", 0)
    monkeypatch.setattr(kw_kubeadm, "unit", lambda _: {"SubState": "running"})
    with pytest.raises(TaskFailure) as raised:
        kw_kubeadm._wait()
    assert (raised.value.outcome.code, kw_host.log[-1]) == (FailureCode.KUBEADM_TIMEOUT, "[etcd] waiting")


def test_a_wait_that_runs_out_keeps_the_failures_code():
    def unreachable():
        raise TaskFailure("no route", FailureCode.POD_UNREACHABLE)

    with pytest.raises(TaskFailure, match=r"no route \(waited") as raised:
        kw_host.until(unreachable, 0, 0)
    assert raised.value.outcome.code is FailureCode.POD_UNREACHABLE


@pytest.mark.parametrize(
    ("owner", "phase", "waits"),
    [
        ("kube-proxy", "Running", True),
        ("exporter", "Running", False),
        (None, "Running", True),
        (None, "Succeeded", False),
    ],
)
def test_a_node_waits_for_no_dns_pod_that_has_ended_and_no_daemon_set_that_was_broken(monkeypatch, owner, phase, waits):
    kind = {"ownerReferences": [{"kind": "DaemonSet", "name": owner}]} if owner else {"labels": {"k8s-app": "kube-dns"}}
    pod = {"metadata": {"name": "a", **kind}, "spec": {"nodeName": "w-1"}, "status": {"phase": phase}}
    monkeypatch.setattr(kw_wait_node, "get", lambda _: {"items": [pod]})
    with pytest.raises(Failure, match="kube-system/a is not ready") if waits else nullcontext():
        kw_wait_node._system_pods_run(WaitNode("w-1", ignored_daemon_sets=["exporter"]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_port_is_told_from_one_that_another_program_listens_on():
    with socket.create_server(("127.0.0.1", 0)) as server, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        port = server.getsockname()[1]
        assert [port in listening_ports(str(pid)) for pid in (os.getpid(), other.pid)] == [True, False]


def test_a_kubelet_whose_container_manager_does_not_start_has_said_why():
    said = 'E0102 kubelet.go:1643] "Failed to start ContainerManager" err="invalid kernel flag: kernel/panic_on_oops"\n'
    assert kw_evidence.last_error(said) == "invalid kernel flag: kernel/panic_on_oops"
