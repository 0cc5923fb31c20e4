"""What a component needs from its host, and what an upgrade must leave alone. Each test goes on from the one before."""

import json

import pytest
import yaml

from tests.e2e.driver import eventually, ids
from tests.e2e.merging import flags, say
from tests.facts.api_scenarios import item

pytestmark = [pytest.mark.lab, pytest.mark.slow]

APPLY, UPGRADE = ("apply",), ("upgrade", "--to", "1.34.3")
POLICY, STORE = "/etc/kubernetes/pki/audit.yaml", "/var/lib/containerd"
ELSEWHERE = "/etc/kubernetes/kubelet-config.yaml"
SYSTEM = "--namespace=kube-system"


@pytest.fixture(scope="module")
def hosts(new_lab):
    return new_lab(1, 1)


@pytest.fixture
def lab(hosts):
    config = hosts.config.read_text()
    yield hosts
    hosts.config.write_text(config)


def found(lab, id, command):
    return [each for each in lab.json(*command, "--dry-run")["findings"] if each["id"] == id]


def assert_its_fix_clears(lab, id, host, command):
    (finding,) = found(lab, id, command)
    assert finding["host"] == host
    lab.ssh(host, finding["fix"])
    assert not found(lab, id, command)


def test_containerds_folder_on_an_overlay_blocks(lab):
    layers = "lowerdir=/var/layers/lower,upperdir=/var/layers/upper,workdir=/var/layers/work"
    lab.ssh(
        "w-1", f"mkdir /var/layers; cd /var/layers; mkdir lower upper work; mount -t overlay -o {layers} none {STORE}"
    )
    assert [each["host"] for each in found(lab, "overlay-unsupported", APPLY)] == ["w-1"]
    nested = f"lowerdir=/var/layers/lower,upperdir={STORE}/upper,workdir={STORE}/work"
    tried = lab.ssh("w-1", f"mkdir {STORE}/upper {STORE}/work; mount -t overlay -o {nested} none /mnt", check=False)
    assert tried.returncode == 32
    lab.ssh("w-1", f"umount {STORE}")
    assert not found(lab, "overlay-unsupported", APPLY)


def test_a_cni_folder_of_another_user_is_named(lab):
    lab.edit("name: lab\n", "name: lab\nnetwork: none\n")
    lab.ssh("w-1", "mkdir -p /opt/cni/bin; chown 1001 /opt/cni/bin")
    assert_its_fix_clears(lab, "cni-folder-owner", "w-1", APPLY)


def test_a_file_that_a_joining_control_plane_lacks_blocks(lab):
    lab.edit("controlPlanes: [cp-1]\nworkers: [w-1]", "controlPlanes: [cp-1, w-1]")
    say(lab, apiServer=flags(audit_policy_file=POLICY))
    lab.ssh("cp-1", f"install -D /dev/null {POLICY}")
    assert [(each["host"], each["severity"]) for each in found(lab, "component-file-missing", APPLY)] == [
        ("w-1", "blocker")
    ]
    lab.ssh("cp-1", f"rm {POLICY}")


def test_protected_kernel_defaults_block_until_they_are_set(lab):
    lab.change("apply")
    say(lab, "KubeletConfiguration", protectKernelDefaults=True)
    # A container's kubelet is shown this file for the sysctl.
    lab.ssh("w-1", "echo 0 > /run/sysctl/panic_on_oops")
    (failure,) = lab.json("apply", "--yes", "--ignore=kernel-defaults-unset")["failures"]
    assert "kernel/panic_on_oops" in failure["cause"]
    lab.ssh("w-1", "echo 0 > /run/sysctl/panic_on_oops")
    assert_its_fix_clears(lab, "kernel-defaults-unset", "w-1", APPLY)


def test_a_conntrack_limit_that_a_container_cannot_set_blocks(lab):
    say(lab, "KubeProxyConfiguration", conntrack={"maxPerCore": 10})
    assert ids(lab.json("apply", "--dry-run")) == ["conntrack-limit-fixed"]
    (failure,) = lab.json("apply", "--yes", "--ignore=conntrack-limit-fixed")["failures"]
    assert "nf_conntrack_max" in failure["cause"]


def test_a_kubelet_that_reads_another_config_file_blocks_a_change_to_it(lab):
    own = f"echo KUBELET_EXTRA_ARGS=--config={ELSEWHERE} > /etc/default/kubelet"
    lab.ssh("w-1", f"cp /var/lib/kubelet/config.yaml {ELSEWHERE}; {own}; systemctl restart kubelet")
    say(lab, "KubeletConfiguration", maxPods=77)
    assert [each["file"] for each in found(lab, "kubelet-config-elsewhere", APPLY)] == [ELSEWHERE]
    lab.ssh("w-1", f"rm /etc/default/kubelet {ELSEWHERE}; systemctl restart kubelet")


@pytest.mark.parametrize("addon", ["daemonset/kube-proxy", "deployment/coredns"])
def test_an_edit_that_the_upgrade_would_discard_blocks(lab, addon):
    lab.kubectl("set", "env", SYSTEM, addon, "SITE=a")
    assert [each["object"]["name"] for each in found(lab, "drift", UPGRADE)] == [addon.partition("/")[2]]
    lab.kubectl("set", "env", SYSTEM, addon, "SITE-")
    lab.kubectl("rollout", "status", SYSTEM, addon, "--timeout=120s")
    assert not found(lab, "drift", UPGRADE)


def test_an_upgrade_is_not_misled_by_pods_that_had_ended_were_unready_or_are_named_etcd(lab):
    def spec(name, *command, **more):
        container = {"name": name, "image": "lab.test/busybox:1", "command": ["busybox", *command], **more}
        return {"containers": [container], "tolerations": [{"operator": "Exists"}], "terminationGracePeriodSeconds": 0}

    ended = item("Pod", "coredns-ended", "kube-system", spec=spec("coredns", "true") | {"restartPolicy": "Never"})
    ended["metadata"]["labels"] = {"k8s-app": "kube-dns"}
    never_ready = spec("etcd", "sleep", "9999", readinessProbe={"tcpSocket": {"port": 1}})
    template = {"metadata": {"labels": {"app": "agent"}}, "spec": never_ready}
    agent = item("DaemonSet", "agent", "kube-system", spec={"selector": {"matchLabels": {"app": "agent"}}})
    agent |= {"apiVersion": "apps/v1", "spec": agent["spec"] | {"template": template}}
    lab.kubectl("create", "--filename=-", input=json.dumps(ended) + json.dumps(agent))
    lab.kubectl("wait", SYSTEM, "pod/coredns-ended", "--for=jsonpath={.status.phase}=Succeeded")
    lab.kubectl("wait", SYSTEM, "pod", "--selector=app=agent", "--for=jsonpath={.status.phase}=Running")
    lab.change(*UPGRADE)
    assert lab.versions() == {"v1.34.3"}


def test_a_removed_coredns_is_adopted_as_disabled_and_stays_removed(new_lab):
    lab = new_lab(1, 0)
    lab.change("apply")
    lab.kubectl("delete", SYSTEM, "deployment/coredns", "configmap/coredns", "service/kube-dns")
    eventually(lambda: ids(lab.json(*UPGRADE, "--dry-run")) == ["addon-reinstalled"], 20)
    lab.kubewright("adopt", "cp-1", "--ssh-user=ops", "-f", "adopted.yaml")
    adopted = {each["kind"]: each for each in yaml.safe_load_all((lab.folder / "adopted.yaml").read_text())}
    say(lab, dns=adopted["ClusterConfiguration"]["dns"])
    lab.change(*UPGRADE)
    assert (lab.versions(), lab.get("deployments", SYSTEM)["items"]) == ({"v1.34.3"}, [])
