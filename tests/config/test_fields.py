import pytest
import yaml

from bootstrap.config.dump import dump
from bootstrap.config.kinds import KINDS
from bootstrap.core.versions import Version
from tests.config.samples import TABLE_KINDS, blockers, document, every_field, read, spec_of


@pytest.mark.parametrize(("kind", "api_version"), [(kind, api) for kind in TABLE_KINDS for api in KINDS[kind]])
def test_every_field_of_the_tables_is_read_and_kept(kind, api_version):
    full = every_field(kind, api_version, Version(1, 37, 0))
    kept = spec_of(dump(full)).documents[kind]
    assert kept.keys() >= full.keys() if api_version.endswith("v1beta3") else kept == full


@pytest.mark.parametrize(
    ("kind", "body", "said"),
    [
        ("Cluster", "networking: {podSubnett: 10.244.0.0/16}", "did you mean `podSubnet`?"),
        ("Cluster", "networking: {serviceCIDR: 10.96.0.0/12}", "did you mean `serviceSubnet`?"),
        ("Cluster", "networking: {podCIDR: 10.244.0.0/16}", "did you mean `podSubnet`?"),
        ("Cluster", "podSubnet: 10.244.0.0/16", "under `networking` in ClusterConfiguration"),
        ("Cluster", "maxPods: 200", "top level of KubeletConfiguration"),
        ("Cluster", "apiServer: {timeoutForControlPlane: 4m}", "controlPlaneComponentHealthCheck"),
        ("Cluster", "networking: 10.244.0.0/16", "takes a mapping, not text"),
        ("Cluster", "networking: {podSubnet: 10.244.0.0}", "address range"),
        ("Cluster", "networking: {podSubnet: 10.244.0.0/33}", "address range"),
        ("Cluster", "networking: {podSubnet: '10.1.0.0/16,10.2.0.0/16'}", "one IPv4 and one IPv6"),
        ("Cluster", "kubernetesVersion: 1.30", "reads 1.30 as a number"),
        ("Cluster", "kubernetesVersion: '1.30'", "v1.30.PATCH"),
        ("Cluster", "kubernetesVersion: v1.35.0-rc.1", "released version"),
        ("Cluster", "clusterName: 010", 'in quotes: "010"'),
        ("Cluster", "clusterName: no", "reads no as true or false"),
        ("Cluster", "controlPlaneEndpoint: https://api:6443", "no https://"),
        ("Cluster", "controlPlaneEndpoint: api:70000", "optional port"),
        ("Cluster", "apiServer: {certSANs: api.test}", "takes a list"),
        ("Cluster", "apiServer: {extraArgs: [{name: profiling, value: false}]}", 'in quotes: "false"'),
        ("Cluster", "apiServer: {extraArgs: [{name: --v, value: '2'}]}", "no leading --"),
        ("Cluster", "apiServer: {extraArgs: [{value: a}]}", "`apiServer.extraArgs[0].name` is missing"),
        ("Cluster", "certificateValidityPeriod: 365d", "no unit for days"),
        ("Cluster", "certificateValidityPeriod: 3600", "unit h, m, s"),
        ("Cluster", "featureGates: {RootlessControlPlane: 'true'}", "takes true or false"),
        ("Init", "localAPIEndpoint: {bindPort: '6443'}", "takes a number"),
        ("Init", "localAPIEndpoint: {bindPort: 70000}", "0 to 65535"),
        ("Init", "nodeRegistration: {taints: [{key: a, effect: noschedule}]}", "did you mean `NoSchedule`?"),
        ("Kubelet", "maxPods: 1.5", "whole number"),
        ("Kubelet", "systemReserved: {cpu: 1}", 'in quotes: "1"'),
        ("Kubelet", "containerLogMaxSize: 10MB", "quantity"),
        ("KubeProxy", "mode: [ipvs]", "one of iptables, nftables, ipvs"),
        ("Reset", "forse: true", "did you mean `force`?"),
        ("Upgrade", "node: {etcdUpgrade: maybe}", "true or false"),
    ],
)
def test_a_faulty_field_is_named_with_its_line_and_fix(kind, body, said):
    [finding] = blockers(document(kind, body))
    assert finding.line == 3
    assert said in f"{finding.message} {finding.fix}"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("Cluster", "kubernetesVersion: 1.34.3\napiServer:\nclusterName: 2024-01-31\ndns: {}"),
        ("Cluster", "networking: {podSubnet: '10.244.0.0/16,fd00::/56'}\ncontrolPlaneEndpoint: '[fd00::1]:6443'"),
        ("Cluster", "apiServer: {certSANs: ['*.example.test', 'fd00::1'], extraArgs: [{name: v, value: =}]}"),
        ("Cluster", "scheduler: &a {extraArgs: []}\napiServer: {<<: *a, certSANs: []}"),
        ("Init", "nodeRegistration: {taints: null}\nbootstrapTokens: [{expires: 2030-01-31T12:00:00Z}]"),
        ("Kubelet", "logging: {flushFrequency: 0}\nfailSwapOn: no\nmaxPods: 1e2\nresolvConf: ''"),
        ("KubeProxy", "mode: ''\nconntrack: {min: null}\nclientConnection: {qps: 5}"),
    ],
)
def test_what_kubeadm_takes_is_not_refused(kind, body):
    assert read(document(kind, body))[1] == []


def test_a_field_of_v1beta4_in_a_v1beta3_document_says_so():
    [finding] = blockers(document("Cluster", "encryptionAlgorithm: RSA-2048", api="v1beta3"))
    assert "a field of v1beta4" in finding.message


@pytest.mark.parametrize(
    ("api", "flags"), [("v1beta4", "{v: 2, profiling: false}"), ("v1beta3", "[{name: v, value: 2}]")]
)
def test_flags_in_the_wrong_form_come_with_a_block_that_can_be_pasted(api, flags):
    [finding] = blockers(document("Cluster", f"scheduler: {{extraArgs: {flags}}}", api))
    pasted = dump({"scheduler": yaml.safe_load(finding.fix.partition("\n")[2])})
    spec = spec_of(document("Cluster", pasted, api))
    assert spec.get("ClusterConfiguration", "scheduler", "extraArgs")[0] == {"name": "v", "value": "2"}


def test_a_sound_list_entry_keeps_its_line_after_a_faulty_one():
    spec, _ = read(document("Cluster", "scheduler:\n  extraArgs:\n  - junk\n  - {name: v, value: '2'}"))
    assert spec.at("ClusterConfiguration", "scheduler", "extraArgs", 0, "name")["line"] == 6


def test_a_range_with_host_bits_means_its_network():
    assert spec_of(document("Cluster", "networking: {podSubnet: 10.244.0.1/16}")).pod_subnet == "10.244.0.0/16"
