"""What kubeadm and the components refuse, beside its nearest form that they take."""

import pytest

from bootstrap.config.kubeadm import cluster_configuration, kubelet_configuration
from bootstrap.config.settings import KUBELET, flatten, nested
from bootstrap.config.tables import newest_described
from bootstrap.core.findings import Severity
from bootstrap.core.versions import Version
from bootstrap.knowledge.component_options import options_of
from tests.config.mutations import mutations
from tests.config.samples import TOKEN, blockers, cluster, document, spec_of, validated

NEWER = f"{newest_described().plus(1)}.0"


def reported(text, version="1.34.3"):
    """The warnings and blockers that have a line. `text` may start with fields of the ClusterConfiguration."""
    findings = validated(document("Cluster", f"kubernetesVersion: v{version}\n{text}"))
    return [f"{finding.severity} {finding.id}" for finding in findings if finding.line and finding.severity != "info"]


def args(*flags):
    pairs = (flag.partition("=") for flag in flags)
    return "[" + ", ".join(f"{{name: {name}, value: '{value}'}}" for name, _, value in pairs) + "]"


def api(*flags, section="apiServer", more=""):
    return f"{section}: {{extraArgs: {args(*flags)}, {more}}}\n"


def manager(*flags, pods="10.244.0.0/16"):
    return f"networking: {{podSubnet: '{pods}'}}\n" + api(*flags, section="controllerManager")


def also(kind, body):
    return f"---\n{document(kind, body)}"


def kubelet(body):
    return also("Kubelet", body)


def proxy(body):
    return also("KubeProxy", body)


def kubelet_flags(*flags, kind="Init"):
    return also(kind, f"nodeRegistration: {{kubeletExtraArgs: {args(*flags)}}}")


def addon(api_version, kind, body=""):
    return f"---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: flannel}}\n{body}\n"


def flannel(network):
    return manager() + addon("v1", "ConfigMap", f"""data: {{net-conf.json: '{{"Network": "{network}"}}'}}""")


def discovery(fields):
    return also("Join", f"discovery: {{bootstrapToken: {{token: {TOKEN}, unsafeSkipCAVerification: true, {fields}}}}}")


BINDING = addon("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicyBinding")
OIDC = ("oidc-issuer-url=https://login.example.org", "oidc-client-id=a")
STATIC_MEMORY = "memoryManagerPolicy: Static\nkubeReserved: {memory: 1Gi}\nreservedMemory: [{limits: {memory: %s}}]"
REFUSED_AND_TAKEN = {
    "flag-unknown": [
        (api("oidc-isuer-url=https://a"), api(*OIDC)),
        (api("max-pods=1"), api("apiserver-count=3", "default_watch_cache_size=0")),
        (api("kubelet-timeouts=1s"), api("kubelet-port=10250")),
        (api("tls-curve-preferences=23"), "etcd: {local: {extraArgs: [{name: any-flag, value: a}]}}"),
        (kubelet_flags("maxpods=1", kind="Join"), kubelet_flags("housekeeping-interval=5s", "log-flush-frequency=1s")),
    ],
    "flag-bad-value": [
        (api("profiling=no"), api("profiling=F")),
        (api("profiling="), api("audit-log-maxage=0x10")),
        (api("audit-log-maxage=30d"), api("audit-log-maxage=030")),
        (api("service-node-port-range=32767-30000"), api("service-node-port-range=30000+100")),
        (api("tls-min-version=1.2"), api("tls-min-version=VersionTLS12")),
        (api("oidc-issuer-url=http://a", OIDC[1]), api(*OIDC)),
        (manager("kube-api-qps=fast"), manager("kube-api-qps=2.5")),
        (kubelet_flags("event-qps=many"), kubelet_flags("event-qps=5", "containerd=/run/containerd.sock")),
        (kubelet_flags("sync-frequency=60"), kubelet_flags("sync-frequency=1m")),
        (kubelet_flags("node-labels=a=b, c=d"), kubelet_flags("node-labels=a=b,c=d")),
    ],
    "admission-plugin-unknown": [
        (api("enable-admission-plugins=Priority, NodeRestriction"), api("enable-admission-plugins=Priority")),
        (api("disable-admission-plugins=PodResizeValidator"), api("disable-admission-plugins=PodTopologyLabels")),
    ],
    "cipher-suite-unknown": [
        (kubelet("tlsCipherSuites: [AES128-SHA]"), kubelet("tlsCipherSuites: [TLS_RSA_WITH_AES_128_CBC_SHA]")),
    ],
    "flag-file-not-mounted": [
        (api("token-auth-file=/etc/kubernetes/pki-2/a"), api("token-auth-file=/etc/kubernetes/pki/a")),
        (api("token-auth-file=/etc/kubernetes/pki/../a"), api("runtime-config=api/all=true")),
        (api("config=/etc/kubernetes/pki/a", section="scheduler"), manager("root-ca-file=/etc/ssl/certs/a.pem")),
        (
            api("encryption-provider-config=/srv/a", more="extraVolumes: [{name: a, hostPath: /srv, mountPath: /b}]"),
            api("encryption-provider-config=/b", more="extraVolumes: [{name: a, hostPath: /srv/a, mountPath: /b}]"),
        ),
    ],
    "config-anonymous-auth-off": [(api("anonymous-auth=0"), kubelet_flags("anonymous-auth=false"))],
    "config-gate-needed": [
        (kubelet("cpuCFSQuotaPeriod: 10ms"), kubelet("cpuCFSQuotaPeriod: 0.1s")),
        (
            kubelet("enableSystemLogQuery: true"),
            kubelet("enableSystemLogQuery: true") + kubelet_flags("feature-gates=NodeLogQuery=true"),
        ),
    ],
    "config-bad-value": [
        ("etcd: {local: {peerCertSANs: [Etcd.Example.org]}}", "etcd: {local: {peerCertSANs: ['*.example.org']}}"),
        ("dns: {imageRepository: a.org//b}", "dns: {imageRepository: A.org/b__c}"),
        ("controlPlaneEndpoint: 192.0.2.300:6443", "controlPlaneEndpoint: 192.0.2.30:6443"),
        ("certificateValidityPeriod: 2562048h", "certificateValidityPeriod: 2562047h"),
        (also("Init", "bootstrapTokens: [{token: ''}]"), also("Init", "certificateKey: ''")),
        (also("Join", "caCertPath: /srv/ca.pem"), also("Join", "caCertPath: /srv/ca.crt")),
        (also("Reset", "unmountFlags: [force]"), also("Reset", "unmountFlags: [MNT_FORCE]")),
        (also("Upgrade", "node: {patches: {directory: a}}"), also("Upgrade", "node: {patches: {directory: /a}}")),
        (kubelet("reservedSystemCPUs: 3-1"), kubelet("reservedSystemCPUs: 0-1,4")),
        (proxy("metricsBindAddress: localhost:10249"), proxy("metricsBindAddress: 0.0.0.0")),
    ],
    "config-value-refused": [
        ("etcd: {external: {endpoints: ['192.0.2.5:2379']}}", "etcd: {external: {endpoints: ['http://[fd00::5]:1']}}"),
        (also("Init", "nodeRegistration: {name: cp_1}"), also("Init", "nodeRegistration: {name: CP-1}")),
        (discovery("apiServerEndpoint: api"), discovery("apiServerEndpoint: 'api:6443'")),
        (kubelet("containerLogMaxFiles: 1"), kubelet("containerLogMaxFiles: 2\nnodeLeaseDurationSeconds: 0")),
        (kubelet_flags("max-pods=-1"), kubelet("maxPods: -1") + kubelet_flags("max-pods=1")),
        (kubelet("evictionHard: {memory.free: 1Gi}"), kubelet("evictionHard: {memory.available: 0%}")),
        (kubelet("evictionHard: {pid.available: '0'}"), kubelet("evictionMinimumReclaim: {pid.available: '0'}")),
        (kubelet_flags("eviction-hard=nodefs.available<110%"), kubelet_flags("eviction-hard=nodefs.available<7.5%")),
        (kubelet("kubeReserved: {disk: 1Gi}"), kubelet("kubeReserved: {ephemeral-storage: '1e9', pid: '9'}")),
        (kubelet_flags("cgroup-driver=Systemd"), kubelet_flags("cgroup-driver=systemd")),
        (kubelet_flags("node-labels=a.k8s.io/b=c"), kubelet_flags("node-labels=a.node.kubernetes.io/b=,notk8s.io/b=c")),
        (kubelet_flags("node-labels=rack=/"), kubelet_flags("node-labels=rack")),
        (kubelet_flags("register-with-taints=a=b"), kubelet_flags("register-with-taints=a=b:NoExecute,c:NoSchedule")),
        (proxy("nodePortAddresses: [primary, 10.0.0.0/8]"), proxy("nodePortAddresses: [primary]")),
        (proxy("mode: nftables\nnftables: {masqueradeBit: 32}"), proxy("nftables: {masqueradeBit: 32}")),
        (proxy("conntrack: {min: -1}"), "proxy: {disabled: true}\n" + proxy("conntrack: {min: -1}")),
    ],
    "config-conflict": [
        (api(OIDC[0]), api("oidc-issuer-url=")),
        (api("authorization-mode=Node,Webhook"), api("authorization-mode=Node,RBAC")),
        (manager("leader-elect-lease-duration=10s"), manager("leader-elect-lease-duration=10s", "leader-elect=false")),
        (manager("node-cidr-mask-size=24", "node-cidr-mask-size-ipv4=24"), manager("node-cidr-mask-size=25")),
        (also("Init", "bootstrapTokens: [{usages: [signing]}]"), also("Init", "bootstrapTokens: [{usages: []}]")),
        (also("Init", "bootstrapTokens: [{expires: 2030-01-31T12:00:00Z}]"), also("Init", "bootstrapTokens: [{}]")),
        (also("Reset", "ignorePreflightErrors: [All, Mem]"), also("Reset", "ignorePreflightErrors: [All]")),
        (
            kubelet_flags("cpu-manager-policy=static"),
            kubelet("cpuManagerPolicy: static") + kubelet_flags("system-reserved=cpu=1"),
        ),
        (kubelet("cgroupsPerQOS: false"), kubelet("cgroupsPerQOS: false\nenforceNodeAllocatable: []")),
        (kubelet(STATIC_MEMORY % "1Gi"), kubelet(STATIC_MEMORY % "1124Mi")),
        (kubelet("shutdownGracePeriodCriticalPods: 9s"), kubelet("shutdownGracePeriod: 9s")),
        (kubelet("imageMaximumGCAge: 1m"), kubelet("imageMaximumGCAge: 0s")),
        (proxy("iptables: {minSyncPeriod: 1m}"), proxy("iptables: {minSyncPeriod: 30s, syncPeriod: 0s}")),
        (proxy("detectLocalMode: BridgeInterface"), proxy("detectLocalMode: NodeCIDR")),
    ],
    "config-subnet-size": [
        (
            manager("node-cidr-mask-size=27", pods="10.244.0.0/25"),
            manager("node-cidr-mask-size-ipv4=27", pods="10.244.0.0/25"),
        ),
    ],
    "config-unknown-phase": [
        (also("Join", "skipPhases: [pre-flight]"), also("Join", "skipPhases: [check-etcd]")),
        (also("Upgrade", "node: {skipPhases: [coredns]}"), also("Upgrade", "node: {skipPhases: [addon/coredns]}")),
    ],
    "addon-api-not-served": [
        (BINDING, api("runtime-config=api/beta=true") + BINDING),
        (addon("apps/v1", "Deploymnet"), addon("example.org/v1", "Deploymnet")),
        (addon("v1", "Deployment"), addon("apps/v1", "Deployment")),
        (api("runtime-config=batch/v1=false") + addon("batch/v1", "Job"), addon("v1", "List", "items: [7, {}]")),
    ],
    "addon-pod-range": [(flannel("10.42.0.0/16"), flannel("10.244.0.0/16"))],
    "config-component-file": [
        (addon("apiserver.config.k8s.io/v1", "EncryptionConfiguration"), addon("v1", "Secret")),
        (addon("audit.k8s.io/v1", "Policy"), addon("kyverno.io/v1", "Policy")),
        (addon("kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration"), addon("v1", "ConfigMap")),
    ],
}


@pytest.mark.parametrize(
    ("id", "refused", "taken"), [(id, *pair) for id, pairs in REFUSED_AND_TAKEN.items() for pair in pairs]
)
def test_what_a_program_refuses_blocks_and_its_neighbour_passes(id, refused, taken):
    assert (reported(refused), reported(taken)) == ([f"blocker {id}"], [])


@pytest.mark.parametrize(
    ("text", "version", "id"),
    [
        (api("brand-new=1"), NEWER, "flag-unknown"),
        (api("brand-new=1"), "1.24.0", "flag-unknown"),
        (api("perhaps-hidden=1"), "1.34.3", "flag-unknown"),
        (kubelet_flags("fail-cgroupv1=true"), "1.31.4", "flag-unknown"),
        (api("enable-admission-plugins=BrandNew"), "1.36.0", "admission-plugin-unknown"),
        (api("audit-log-path=/var/log/audit.log"), "1.34.3", "flag-file-not-mounted"),
        (api("token-auth-file=/a") + also("Init", "patches: {directory: /p}"), "1.34.3", "flag-file-not-mounted"),
        (api("audit-log-path=-", "external-hostname=${HOST}"), "1.34.3", "config-variable-not-expanded"),
        (kubelet("clusterDomain: corp.local\nclusterDNS: [169.254.20.10]"), "1.34.3", "config-cluster-dns"),
        (also("Init", "skipPhases: [addon/all]"), "1.34.3", "config-phase-not-skipped"),
        (also("Init", "skipPhases: [upload-config]"), "1.34.3", "config-phase-needed"),
        (also("Join", "skipPhases: [control-plane-prepare]"), "1.34.3", "config-phase-needed"),
        (kubelet("brandNew: {a: 1}"), NEWER, "config-field-unchecked"),
        ("encryptionAlgorithm: ML-DSA-65", NEWER, "config-field-unchecked"),
        ("---\n" + cluster("mirrors: {caFile: ./absent.pem}"), "1.34.3", "config-file-missing"),
        ("---\n" + cluster("ssh: {user: '${USER}'}"), "1.34.3", "config-variable-not-expanded"),
    ],
)
def test_what_may_work_is_a_warning(text, version, id):
    assert reported(text, version) == [f"warning {id}"]


def test_an_addon_may_hold_a_variable():
    assert reported(addon("v1", "ConfigMap", "data: {run: 'echo ${HOME}'}")) == []


def test_a_mistyped_flag_gets_the_right_name_and_can_be_waived():
    text = document("Cluster", api("oidc-isuer-url=https://a"))
    assert [finding.fix for finding in validated(text)] == ["did you mean `oidc-issuer-url`?"]
    assert [finding.severity for finding in validated(text, cluster("ignore: [flag-unknown]"))] == [Severity.INFO]


def test_a_field_newer_than_the_tables_is_passed_on_only_for_a_newer_release():
    new = document("Kubelet", "brandNew: {a: [1]}")
    spec = spec_of(new, document("Cluster", f"kubernetesVersion: v{NEWER}\ndns: {{brandNew: 2}}"))
    assert kubelet_configuration(spec)["brandNew"] == {"a": [1]}
    assert cluster_configuration(spec, Version.parse(NEWER))["dns"] == {"brandNew": 2}
    assert nested(flatten(KUBELET, spec.documents[KUBELET], newer=spec.newer_fields)) == {"brandNew": {"a": [1]}}
    [finding] = blockers(new, document("Cluster", f"kubernetesVersion: v{newest_described()}.0"))
    assert finding.id == "config-unknown-field"


@pytest.mark.parametrize(("kind", "section"), [("Init", ()), ("Upgrade", ("apply",))])
def test_skipping_a_phase_skips_those_below_it(kind, section):
    spec = spec_of(document(kind, "apply: {skipPhases: [addon]}" if section else "skipPhases: [addon]"))
    assert spec.skips("addon/coredns", f"{kind}Configuration", *section)
    assert not spec.skips("certs/ca", f"{kind}Configuration", *section)
    assert spec.installs("coredns") == bool(section)


@pytest.mark.parametrize(
    "body",
    [
        "ssh: {proxyJump: 'a,ops@192.0.2.300:22'}",
        "mirrors: {github: 'https://192.0.2.300/a'}",
        "workers: [192.0.2.300]",
    ],
)
def test_a_mistyped_address_is_refused_wherever_a_host_is_named(body):
    assert [finding.id for finding in blockers(cluster(body))] == ["config-bad-value"]
    assert blockers(cluster(body.replace("300", "30"))) == []


def test_the_flags_data_covers_the_release_of_the_field_tables():
    assert options_of("kubelet").last == newest_described()


def test_mutated_files_are_of_both_kinds_and_none_ends_in_a_traceback():
    assert {bool(file.refusal) for file in mutations(Version(1, 34, 3), seed=1, count=40)} == {True, False}
