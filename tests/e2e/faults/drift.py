"""Hand edits that an upgrade would discard."""

from tests.e2e.driver import eventually
from tests.e2e.faults.fault import MANIFESTS, Fault
from tests.e2e.merging import merged

KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"


def keep(lab, finding):
    lab.config.write_text(merged(lab.config.read_text(), finding["fix"]))


def flag_by_hand(name, component, flag):
    path = f"{MANIFESTS}/{component}.yaml"

    def runs_with_it(lab):
        shown = lab.kubectl("get", "pod", "-nkube-system", f"{component}-cp-1", "--output=yaml", check=False).stdout
        ready = "ready: true" in shown and lab.kubectl("get", "--raw", "/readyz", check=False).returncode == 0
        return ready and flag in shown

    def stage(lab):
        # Not `sed -i`, whose temporary file the kubelet would read as a manifest.
        lab.ssh(
            "cp-1",
            f"sed '/^    - {component}$/a\\    - {flag}' {path} > {MANIFESTS}/.new && mv {MANIFESTS}/.new {path}",
        )
        eventually(lambda: runs_with_it(lab), 240)

    return Fault(name, "drift", "cluster", stage, repair=keep, holds=runs_with_it)


def max_pods_by_hand(lab):
    lab.ssh("w-1", f"echo 'maxPods: 77' >> {KUBELET_CONFIG} && systemctl restart kubelet")
    eventually(lambda: has_max_pods(lab))


def has_max_pods(lab):
    return lab.get("node", "w-1")["status"]["capacity"]["pods"] == "77"


FAULTS = [
    flag_by_hand("API server flag added by hand", "kube-apiserver", "--event-ttl=2h"),
    flag_by_hand("etcd flag added by hand", "etcd", "--quota-backend-bytes=4294967296"),
    Fault("kubelet setting added by hand", "drift", "cluster", max_pods_by_hand, repair=keep, holds=has_max_pods),
]
