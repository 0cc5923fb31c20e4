from copy import deepcopy

import yaml

from bootstrap.model.backup import rehearsal_host
from bootstrap.plan.goals import Upgrade
from bootstrap.plan.rehearsal import FOLDER, rehearsal
from bootstrap.plan.steps import Plan
from tests.checks.settings_samples import args, edit_kubelet, say, store
from tests.facts.recording import recorded


def rehearsed(plan):
    return tuple(rehearsal(plan.change, plan.steps))


def orders(recording, *hops, **options):
    (step,) = rehearsed(recording.plan(*hops or ["1.34.3"], **options))
    return {host: given["rehearse"] for host, given in step.variables.items()}


def versions(order, part):
    return [each["version"] for each in order[part]]


def test_one_host_tries_each_control_plane_and_every_host_each_kubelet():
    given = orders(recorded("installed"), "1.33.5", "1.34.3")
    assert {host: versions(order, "control_planes") for host, order in given.items()} == {
        "cp-1": ["1.33.5", "1.34.3"],
        "w-1": [],
        "w-2": [],
    }
    assert all(versions(order, "kubelets") == ["1.33.5", "1.34.3"] for order in given.values())


def test_a_worker_that_waits_is_left_out_and_so_is_a_cluster_that_is_there():
    assert set(orders(recorded("installed"), only_workers=frozenset({"w-2"}))) == {"cp-1", "w-2"}
    assert not rehearsed(recorded("installed").plan())


def test_online_too_the_images_are_sent_and_only_into_the_scratch_folder():
    recording = recorded("installed")
    recording.online = True
    steps = rehearsed(recording.plan("1.34.3"))
    needs = Plan(Upgrade(), "", steps=steps).needs
    assert "registry.k8s.io/kube-apiserver:v1.34.3" in {image.name for image in needs.images}
    assert {each.name for each in needs.files} == {"kubeadm", "kubelet", "etcd"}
    paths = [upload["path"] for given in steps[0].variables.values() for upload in given["upload"]["files"]]
    assert all(path.startswith(f"{FOLDER}/") for path in paths)


def test_etcds_leader_is_spared():
    recording = recorded("installed")
    recording.edit("[cp-1]", "[cp-1, cp-2]")
    recording.hosts["cp-2"] = deepcopy(recording.hosts["cp-1"])
    recording.hosts["cp-2"]["etcd"]["status"]["header"]["member_id"] = "2"
    assert rehearsal_host(recording.change("1.34.3")).address == "cp-2"


def test_with_an_external_etcd_only_kubelets_are_tried():
    recording = recorded("installed")
    del recording.hosts["cp-1"]["files"]["/etc/kubernetes/manifests/etcd.yaml"]
    order = orders(recording)["cp-1"]
    assert order["kubelets"] and not order["control_planes"] and not order["etcd_tools"]


def test_a_kubelet_gets_the_flags_and_config_of_its_next_start():
    recording = recorded("installed")
    recording.hosts["w-1"]["files"]["/etc/default/kubelet"] = "KUBELET_EXTRA_ARGS=--max-pods=many\n"
    recording.edit("kind: KubeletConfiguration\n", "kind: KubeletConfiguration\nimageGCHighThresholdPercent: 90\n")
    recording.config += (
        "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
        "nodeRegistration: {kubeletExtraArgs: [{name: v, value: loud}]}\n"
    )
    (kubelet,) = orders(recording)["w-1"]["kubelets"]
    assert {"--max-pods=many", "--v=loud", "--node-ip=10.77.0.21"} <= set(kubelet["flags"])
    assert not any("pod-infra" in flag for flag in kubelet["flags"])
    config = yaml.safe_load(kubelet["files"]["/var/lib/kubelet/config.yaml"])
    assert config["imageGCHighThresholdPercent"] == 90 and config["clusterDNS"] == ["10.96.0.10"]
    assert "/etc/kubernetes/kubelet.conf" in kubelet["reads"]


def test_a_release_on_the_way_is_not_tried_with_what_only_the_target_knows():
    recording = recorded("installed")
    say(recording, apiServer=args(only_later="1"), scheduler=args(feature_gates="ContainerRestartRules=true"))
    say(recording, "KubeletConfiguration", featureGates={"ContainerRestartRules": True}, maxPods=77)
    order = orders(recording, "1.33.5", "1.34.3")["cp-1"]
    for word, part in (
        ("only-later", "control_planes"),
        *(("ContainerRestartRules", p) for p in ("control_planes", "kubelets")),
    ):
        assert [word in str(hop) for hop in order[part]] == [False, True]
    assert all("maxPods: 77" in str(hop) for hop in order["kubelets"])
    assert all("3.5.16-0" in hop["config"] for hop in order["control_planes"])


def test_a_kubelet_is_not_tried_with_a_gate_that_the_run_takes_off_first():
    recording, gates = recorded("installed"), {"DevicePluginCDIDevices": True}
    store(recording, "kubelet-config", featureGates=gates)
    edit_kubelet(recording, "w-1", featureGates=gates)
    assert "DevicePluginCDIDevices" not in str(orders(recording)["w-1"])


def test_a_kubelet_is_not_tried_with_a_field_that_the_run_takes_off_first():
    recording = recorded("installed")
    store(recording, "kubelet-config", maxPods=50)
    edit_kubelet(recording, "w-1", maxPods=50, podPidsLimit=99)
    tried = str(orders(recording)["w-1"])
    assert "maxPods" not in tried and "podPidsLimit: 99" in tried
