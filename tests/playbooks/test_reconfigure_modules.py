"""The modules' own logic, with stand-ins for kubeadm, systemd and the runtime."""

from contextlib import nullcontext

import pytest
import yaml

from playbooks.library import kw_control_plane
from playbooks.library.kw_control_plane import Watch
from playbooks.module_utils import kw_rollback, kw_state
from playbooks.module_utils.kw_cri import Container
from playbooks.module_utils.kw_host import Failure
from playbooks.module_utils.kw_inputs import ControlPlane, ControlPlaneVersion, Manifest
from playbooks.module_utils.kw_kubelet_files import with_fields, with_flags
from tests.facts.recording import recorded


def verdict(*timeline):
    """Each moment is a second, the containers that run, and those that have exited."""
    watch = Watch("etcd", {"old"}, 0)
    for second, running, exited in timeline:
        containers = [Container(id, "etcd", "", "", id in running, 0) for id in (*running, *exited)]
        try:
            return second, watch.fault(containers, second)
        except Failure:
            continue
    return None


def test_the_old_container_is_not_taken_for_the_new_one():
    assert verdict((0, ["old"], []), (30, ["old"], []), (31, ["a"], ["old"]), (40, ["a"], [])) == (40, None)


def test_a_crash_loop_is_known_at_its_third_start_and_one_restart_is_forgiven():
    assert verdict((1, ["a"], []), (3, ["b"], ["a"]), (5, [], ["b"]), (15, ["c"], ["b"])) == (15, "etcd keeps exiting")
    assert verdict((1, ["a"], []), (3, ["b"], ["a"]), (12, ["b"], ["a"])) == (12, None)


def test_a_container_that_is_never_made_is_not_waited_for_to_the_end():
    assert verdict((5, ["old"], []), (30, [], []), (90, [], [])) == (90, "etcd does not start")


def test_kubelet_fields_are_replaced_whole_and_the_rest_stays():
    text = recorded("installed").hosts["w-1"]["files"]["/var/lib/kubelet/config.yaml"]
    fields = {
        "authentication": {"anonymous": {"enabled": True}},
        "clusterDNS": ["1.2.3.4"],
        "shutdownGracePeriod": "9s",
    }
    wanted = yaml.safe_load(text) | fields | {"maxPods": 50}
    del wanted["logging"]
    assert yaml.safe_load(with_fields(text, fields | {"maxPods": 50, "logging": None})) == wanted
    assert yaml.safe_load(with_fields('{"a": 1, "b": 2}', {"a": None, "c": 3})) == {"b": 2, "c": 3}


def test_kubelet_flags_are_replaced_by_name():
    text = 'KUBELET_KUBEADM_ARGS="--node-ip=10.0.0.1 --v 4 --vmodule=a=1 --max-pods=9"\n'
    edited = with_flags(text, {"v": [], "max-pods": ["50"]})
    assert edited == 'KUBELET_KUBEADM_ARGS="--node-ip=10.0.0.1 --vmodule=a=1 --max-pods=50"\n'


@pytest.mark.parametrize("failing", [None, "kube-scheduler"])
def test_every_manifest_is_put_back_when_one_fails(monkeypatch, tmp_path, failing):
    def rewrite(task, manifest):
        (tmp_path / f"{manifest.name}.yaml").write_text("new")
        if manifest.name == failing:
            raise Failure("unknown flag")

    state, names = {"begun": []}, ("etcd", "kube-scheduler")
    monkeypatch.setattr(kw_state, "editing", lambda: nullcontext(state))
    monkeypatch.setattr(kw_rollback, "KEPT", tmp_path / "kept")
    monkeypatch.setattr(kw_control_plane, "MANIFESTS", tmp_path)
    monkeypatch.setattr(kw_rollback, "timer", lambda *_: nullcontext())
    monkeypatch.setattr(kw_control_plane, "_rewrite", rewrite)
    monkeypatch.setattr(kw_control_plane.kw_pods, "wait_ready", lambda *_, **__: None)
    for name in names:
        (tmp_path / f"{name}.yaml").write_text("old")
    manifests = [Manifest(name, []) for name in names]
    with pytest.raises(Failure, match="put back: unknown flag") if failing else nullcontext():
        kw_control_plane.reconfigure(
            ControlPlane(manifests, ControlPlaneVersion("", ""), "kubeadm", unstored=["unstored a"])
        )
    assert {path.read_text() for path in tmp_path.iterdir()} == {"old" if failing else "new"}
    assert state["begun"] == ([] if failing else ["unstored a"])


REFUSED = (
    "E0102 03:00:0{}.000000 1 leaderelection.go:436] error retrieving resource lock default/other: "
    'leases.coordination.k8s.io "other" is forbidden: User "system:kube-scheduler" cannot get resource "leases"\n'
)


def test_a_lease_is_refused_only_if_it_is_refused_again(monkeypatch):
    logs = iter([REFUSED.format(1)] * 3 + [REFUSED.format(1) + REFUSED.format(4)])
    monkeypatch.setattr(kw_control_plane.kw_evidence, "gather", lambda: {"kube-scheduler": next(logs)})
    monkeypatch.setattr(kw_control_plane, "STEADY_SECONDS", 0)
    kw_control_plane._require_lease("kube-scheduler")
    with pytest.raises(Failure, match=r'cannot lead: leases.* User "system:kube-scheduler" cannot get'):
        kw_control_plane._require_lease("kube-scheduler")
