"""`upgrade --dry-run --rehearse` finds what no table knows, and leaves the hosts as they were."""

import signal

import pytest

from bootstrap.config.dump import dump
from bootstrap.config.kinds import header
from bootstrap.plan.rehearsal import FOLDER
from tests.e2e.driver import eventually, ids
from tests.e2e.merging import merged

pytestmark = [pytest.mark.lab, pytest.mark.slow]

NODES = ("cp-1", "w-1", "w-2")
REHEARSE = ("upgrade", "--to", "1.34.3", "--dry-run", "--rehearse")
MOUNTED = "/etc/rehearsed"
ETCDCTL = (
    *("exec", "--namespace=kube-system", "etcd-cp-1", "--", "etcdctl", "--cacert=/etc/kubernetes/pki/etcd/ca.crt"),
    *("--cert=/etc/kubernetes/pki/etcd/server.crt", "--key=/etc/kubernetes/pki/etcd/server.key"),
)
SHORT_KEY = "dG9vIHNob3J0"
ENCRYPTION = f"""\
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{{resources: [secrets], providers: [{{aescbc: {{keys: [{{name: one, secret: {SHORT_KEY}}}]}}}}]}}]
"""
ADMISSION = """\
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration: {apiVersion: pod-security.admission.config.k8s.io/v9, kind: PodSecurityConfiguration}
"""


def state(lab, node):
    units = lab.ssh(node, "systemctl list-units --all --plain --no-legend 'kubewright-rehears*'").stdout
    images = lab.ssh(node, "ctr --namespace=k8s.io images list --quiet").stdout
    folders = lab.ssh(node, f"ls -A /tmp /var/tmp; ls -d {FOLDER}", check=False).stdout
    return {*lab.files(node), *lab.processes(node), units, images, folders}


@pytest.fixture
def lab(cluster):
    config = cluster.config.read_text()
    yield cluster
    cluster.config.write_text(config)


def differences(lab, before):
    return {node: changed for node in NODES if (changed := state(lab, node) ^ before[node])}


def rehearsed(lab):
    """Whatever comes of a rehearsal, no file, unit, image or process differs afterwards."""
    before = {node: state(lab, node) for node in NODES}
    report = lab.json(*REHEARSE)
    assert not differences(lab, before)
    return report


def refusal(lab):
    report = rehearsed(lab)
    (finding,) = (each for each in report["findings"] if each["severity"] == "blocker")
    assert finding["id"] == "rehearsal-refused" and not report["ok"]
    return finding


def give_api_server(lab, name, value, **more):
    section = {"extraArgs": [{"name": name, "value": value}], **more}
    lab.config.write_text(merged(lab.config.read_text(), dump(header("ClusterConfiguration") | {"apiServer": section})))


def test_a_healthy_cluster_passes_and_nothing_is_left(lab):
    report = rehearsed(lab)
    assert report["ok"] and "rehearsal-passed" in ids(report, "info"), report
    assert lab.versions() == {"v1.33.4"} and lab.web_answers()


@pytest.mark.parametrize(
    "moment",
    [
        f"ls {FOLDER}/inbox/*/ | grep -q . || ls {FOLDER}/work | grep -q .",
        f"test -s {FOLDER}/work/hop/kube-apiserver.log",
    ],
    ids=["while files arrive", "while the copy runs"],
)
def test_nothing_is_left_after_sigkill(lab, moment):
    before = {node: state(lab, node) for node in NODES}
    with lab.start("kubewright", *REHEARSE) as process:
        lab.ssh("cp-1", f"timeout 180 sh -c 'until {moment}; do sleep 0.1; done'")
        process.send_signal(signal.SIGKILL)

    def is_as_before():
        assert not differences(lab, before)
        return True

    eventually(is_as_before, 60)


@pytest.mark.parametrize(
    ("flag", "value", "cause"), [("goaway-chance", "0.5", "--goaway-chance"), ("api-audiences", "other", "no token")]
)
def test_a_bad_flag_value_is_caught(lab, flag, value, cause):
    give_api_server(lab, flag, value)
    assert lab.json(*REHEARSE[:-1])["ok"]
    finding = refusal(lab)
    assert finding["host"] == "cp-1" and cause in finding["message"]


@pytest.mark.parametrize(("value", "cause"), [("soon", "--sync-frequency"), ("-5s", "invalid sync frequency")])
def test_a_bad_value_among_one_kubelets_flags_is_caught(lab, value, cause):
    """It judges the second only after it has reached the runtime."""
    path = "/etc/default/kubelet"
    lab.ssh("w-2", f"test ! -e {path} && echo KUBELET_EXTRA_ARGS=--sync-frequency={value} > {path}")
    try:
        finding = refusal(lab)
    finally:
        lab.ssh("w-2", "rm /etc/default/kubelet")
    assert finding["host"] == "w-2" and cause in finding["message"]


@pytest.mark.parametrize(
    ("flag", "content", "cause"),
    [("admission-control-config-file", ADMISSION, "PodSecurity"), ("encryption-provider-config", ENCRYPTION, "secret")],
    ids=["admission", "encryption"],
)
def test_a_broken_config_file_is_caught(lab, flag, content, cause):
    volume = {"name": "rehearsed", "hostPath": MOUNTED, "mountPath": MOUNTED, "readOnly": True}
    give_api_server(lab, flag, f"{MOUNTED}/config.yaml", extraVolumes=[volume])
    lab.ssh("cp-1", f"mkdir {MOUNTED} && cat > {MOUNTED}/config.yaml", input=content)
    try:
        message = refusal(lab)["message"]
    finally:
        lab.ssh("cp-1", f"rm -r {MOUNTED}")
    assert cause in message and SHORT_KEY not in message


def test_an_unreadable_stored_object_is_named(lab):
    # Of a kind that neither the dry-run nor a workload lists, so that only the rehearsal meets it.
    key = "/registry/podtemplates/default/broken"
    lab.kubectl(*ETCDCTL, "put", key, "garbage")
    try:
        report = rehearsed(lab)
    finally:
        lab.kubectl(*ETCDCTL, "del", key)
    (finding,) = (each for each in report["findings"] if each["id"] == "rehearsal-unreadable")
    assert (finding["object"]["kind"], finding["object"]["name"]) == ("PodTemplate", "broken") and key in finding["fix"]
