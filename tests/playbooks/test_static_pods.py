"""When the kubelet's waits are ended. The runtime's and the API server's answers are written."""

import json
from types import SimpleNamespace

import pytest

from playbooks.module_utils import kw_static_pods
from playbooks.module_utils.kw_cri import Container, Cri
from playbooks.module_utils.kw_pods import COMPONENTS


class Node:
    def __init__(self, folder, monkeypatch):
        self.folder, self.stopped, self.touched = folder, [], []
        self.disconnected, self.patched, self.holder, self.journal = [], [], "cp-1_4f1c", ""
        self.port_is_open, self.servers, self.schedulers = True, "https://127.0.0.1:2379", ["kube-scheduler"]
        self.containers = {name: Container(f"{name}-1", name, name, "", True, 0, f"old-{name}") for name in COMPONENTS}
        for name in COMPONENTS:
            (folder / f"{name}.yaml").write_text("old")
        runtime = SimpleNamespace(
            system=lambda names: [each for each in self.containers.values() if each.name in names],
            stop=lambda id, _: self.stopped.append((self.now, id)),
        )
        for name, value in {
            "MANIFESTS": folder,
            "present": lambda: COMPONENTS,
            "Cri": lambda _: runtime,
            "flag": lambda *_: self.servers,
            "own_server": lambda: "https://127.0.0.1:6443",
            "socket": SimpleNamespace(create_connection=self._connect, gethostname=lambda: "cp-1"),
            "_disconnect_kubelet": lambda port: self.disconnected.append((self.now, port)),
            "journal": lambda *_: self.journal,
            "as_admin": lambda: None,
            "exchange": self._lease,
            "_touch_mirror_pod": lambda old: not self.touched.append((self.now, old.name)),
        }.items():
            monkeypatch.setattr(kw_static_pods, name, value)
        self.pods, self.now = kw_static_pods.StaticPods("cri"), 0
        self.wait(1)

    def _connect(self, *_):
        if not self.port_is_open:
            raise ConnectionRefusedError
        return SimpleNamespace(close=lambda: None)

    def _lease(self, url, body=None, **_):
        if "labelSelector" in url:
            return 200, json.dumps({"items": [{"metadata": {"name": name}} for name in self.schedulers]})
        self.patched += [(url.rpartition("/")[2], body)] if body else []
        spec = {"holderIdentity": self.holder, "acquireTime": "1970-01-01T00:01:00.250000Z"}
        return 200, json.dumps({"metadata": {"resourceVersion": "7"}, "spec": spec})

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.pods.look(self.now)

    def replace(self, name):
        (self.folder / f"{name}.yaml").write_text("new")
        self.wait(1)


@pytest.fixture
def node(tmp_path, monkeypatch):
    return Node(tmp_path, monkeypatch)


def test_a_component_that_fails_by_itself_is_left_alone(node):
    del node.containers["etcd"]
    node.port_is_open = False
    node.wait(60)
    assert (node.stopped, node.touched) == ([], [])


def test_a_mirror_pod_is_touched_only_once_the_old_pod_has_ended(node):
    node.replace("kube-scheduler")
    node.wait(3)
    del node.containers["kube-scheduler"]
    node.wait(1)
    assert (node.stopped, node.touched) == ([], [(6, "kube-scheduler")])


@pytest.mark.parametrize(
    "case", ["ended", "ended, with a new one", "it runs", "the new one leads", "another host", "a host of that name"]
)
def test_a_lease_is_released_only_for_a_holder_that_has_ended(node, case):
    node.replace("kube-scheduler")
    old = node.containers.pop("kube-scheduler")
    if "new one" in case:
        node.containers["kube-scheduler"] = old._replace(pod_uid="new", created=(61 if "ended" in case else 60) * 10**9)
    elif case == "it runs":
        node.containers["kube-scheduler"] = old
    node.holder = "cp-10_4f1c" if "another" in case else node.holder
    node.schedulers += ["kube-scheduler-cp-2"] * ("that name" in case)
    node.wait(1)
    released = ("kube-scheduler", {"metadata": {"resourceVersion": "7"}, "spec": {"holderIdentity": ""}})
    assert node.patched == [released] * ("ended" in case)


def test_before_a_new_kubelet_the_leases_are_released_while_the_api_server_runs(node, monkeypatch):
    done = []
    monkeypatch.setattr(kw_static_pods, "attempt", lambda *argv: done.append(" ".join(argv)))
    monkeypatch.setattr(
        kw_static_pods, "stop", lambda _, names: done.append((node.containers.pop(*names).name, len(node.patched)))
    )
    kw_static_pods.stop_for_new_kubelet("unix:///cri")
    assert done == ["systemctl kill kubelet", *zip(reversed(COMPONENTS), (0, 1, 2, 2), strict=True)]


def test_an_etcd_that_is_slow_to_stop_still_leaves_the_kubelet_time_once_disconnected(node):
    node.replace("etcd")
    node.wait(25)
    del node.containers["etcd"]
    node.wait(10)
    assert (node.disconnected, node.stopped) == ([(28, 6443)], [(34, "kube-apiserver-1")])


def test_only_the_kubelets_connection_is_closed(monkeypatch):
    listed = """\
ESTAB 0 0 10.77.0.11:53542 10.77.0.11:6443 users:(("kubelet",pid=1029,fd=12))
ESTAB 0 0 [::1]:40100 [::1]:6443 users:(("kube-apiserver",pid=901,fd=80))
"""
    asked = []
    monkeypatch.setattr(kw_static_pods, "attempt", lambda *argv: asked.append(argv) or SimpleNamespace(stdout=listed))
    kw_static_pods._disconnect_kubelet(6443)
    assert asked[1:] == [("ss", "--kill", "-tn", "sport = :53542 and dport = :6443")]


def test_another_pods_container_is_not_taken_for_a_static_pods():
    own = Container("1", "etcd", "etcd-cp-1", "kube-system", True, 0, "79423d466d2299c3ff64a5633ce86787")
    other = Container("2", "etcd", "etcd-0", "kube-system", True, 1, "4b7a24d2-2a34-4602-8316-57f2fe2f58f4")
    proxy = other._replace(name="kube-proxy")
    assert Cri.system(SimpleNamespace(containers=lambda: [own, other, proxy]), ["etcd", "kube-proxy"]) == [own, proxy]


def test_the_kubelet_is_disconnected_as_soon_as_it_waits_for_the_api_server(node):
    node.replace("etcd")
    del node.containers["etcd"]
    node.wait(11)
    node.journal = 'kubelet.go:3292] "Trying to delete pod" pod="kube-system/etcd-cp-1"'
    node.wait(5)
    assert node.disconnected == [(14, 6443)]


def test_the_api_server_stays_if_the_kubelet_starts_etcd_once_disconnected(node):
    node.replace("etcd")
    old = node.containers.pop("etcd")
    node.wait(18)
    node.containers["etcd"] = old._replace(pod_uid="new")
    node.wait(60)
    assert (node.disconnected, node.stopped) == ([(19, 6443)], [])


def test_the_api_server_is_stopped_once_if_the_kubelet_cannot_start_the_new_etcd(node):
    node.replace("etcd")
    del node.containers["etcd"]
    node.wait(60)
    assert node.stopped == [(25, "kube-apiserver-1")]


@pytest.mark.parametrize("reason", ["another etcd", "the new etcd starts", "the old etcd runs"])
def test_an_api_server_that_has_an_etcd_is_not_stopped(node, reason):
    node.replace("etcd")
    old = node.containers.pop("etcd")
    if reason == "another etcd":
        node.servers += ",https://192.0.2.2:2379"
    else:
        node.containers["etcd"] = old._replace(pod_uid="new") if "new" in reason else old
    node.wait(60)
    assert node.stopped == []


def test_an_old_api_server_serves_for_as_long_as_it_likes_and_then_finishes_its_requests(node):
    node.replace("kube-apiserver")
    node.wait(20)
    node.port_is_open = False
    node.wait(7)
    assert node.stopped == [(29, "kube-apiserver-1")]


def test_an_api_server_that_was_put_back_is_left_to_start(node):
    node.replace("kube-apiserver")
    node.port_is_open = False
    node.wait(2)
    old = node.containers.pop("kube-apiserver")
    node.wait(60)
    (node.folder / "kube-apiserver.yaml").write_text("old")
    node.wait(1)
    node.containers["kube-apiserver"] = old._replace(id="put-back")
    node.wait(60)
    assert node.stopped == []
