"""What flannel, Calico and Cilium need of the kernel, of kube-proxy and of the API's address."""

import re
from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.knowledge.network_charts import OLDEST_KERNELS
from bootstrap.model.change import Change
from bootstrap.model.network_plugins import field, variables
from bootstrap.model.port_checks import endpoint_address


@check
def kernel_suits_the_cni(change: Change) -> Iterator[Finding]:
    """A member shows by running that its kernel will do."""
    for host in change.roster.joining:
        kernel, config = host.facts.kernel, str(host.facts.kernel_config)
        release = tuple(map(int, re.findall(r"[0-9]+", kernel)[:2]))
        for plugin, needs in change.network.needs.items():
            if off := [f"CONFIG_{name}" for name in needs.kernel_options if f"CONFIG_{name} is not set" in config]:
                message = f"its kernel was built without {', '.join(off)}, which {plugin} needs"
                yield finding("cni-kernel-unfit", message, "boot the distribution's own kernel", host=host.address)
            if release < (oldest := OLDEST_KERNELS.get(plugin, (0, 0))) and ".el8" not in kernel:
                message = f"recent versions of {plugin} need Linux {oldest[0]}.{oldest[1]} or newer, not {kernel}"
                yield finding("cni-kernel-unfit", message, "boot a newer kernel", harmless=True, host=host.address)


@check
def services_have_one_proxy(change: Change) -> Iterator[Finding]:
    """The three plugins reach the API through its Service, unless they replace kube-proxy."""
    network, place = change.network, change.spec.at("ClusterConfiguration", "proxy")
    if not (change.installing and network.plugins):
        return
    own_proxy = any(re.search("kube-(proxy|router)", image) for image in change.workload_images)
    if change.has_kube_proxy and network.replaces_kube_proxy:
        message = "the pod network replaces kube-proxy, and kubeadm would install that too"
        yield finding("kube-proxy-replaced", message, "in the ClusterConfiguration:\nproxy:\n  disabled: true", **place)
    elif not (change.has_kube_proxy or network.replaces_kube_proxy or own_proxy):
        message = f"the file turns kube-proxy off, and {' and '.join(sorted(network.plugins))} is not set to replace it"
        fix = "leave kube-proxy on" + ", or give Cilium `kubeProxyReplacement: true`" * ("cilium" in network.plugins)
        yield finding("kube-proxy-missing", message, fix, **place)


@check
def cilium_finds_the_api(change: Change) -> Iterator[Finding]:
    """With no kube-proxy, the API's Service works only once Cilium runs."""
    if not change.installing or change.has_kube_proxy or not change.network.replaces_kube_proxy:
        return
    name, port = endpoint_address(change)
    by_urls = any("k8s-api-server-urls" in addon.text for addon in change.spec.objects)
    known = {word for host in change.roster.joining for word in host.facts.files.get("/etc/hosts", "").split()}
    for addon in change.spec.objects:
        if (addon.ref.kind, addon.ref.name) != ("DaemonSet", "cilium") or by_urls:
            continue
        given, given_port = (variables(addon.data).get(f"KUBERNETES_SERVICE_{key}", "") for key in ("HOST", "PORT"))
        # The name that `init` writes resolves only while it is the endpoint.
        stale = re.fullmatch("[a-z0-9-]+-api", str(given)) and given not in (name, *known)
        if given == "" or stale or (given == name and given_port and str(given_port) != str(port)):
            told = (
                f"looks for the API at {given}{f':{given_port}' * bool(given_port)}"
                if given
                else "is not given the API's address"
            )
            message = f"Cilium replaces kube-proxy and {told}, but the endpoint is {change.endpoint}"
            fix = f"in its values:\nk8sServiceHost: {name}\nk8sServicePort: {port}"
            yield finding("cni-api-address", message, fix, **addon.at())


@check
def calico_finds_the_api(change: Change) -> Iterator[Finding]:
    calico = change.network.needs.get("calico")
    if not change.installing or change.has_kube_proxy or not (calico and calico.replaces_kube_proxy):
        return
    maps = (addon for addon in change.spec.objects if addon.ref.name == "kubernetes-services-endpoint")
    if not any(field(addon.data, "data", "KUBERNETES_SERVICE_HOST") for addon in maps):
        name, port = endpoint_address(change)
        message = "Calico replaces kube-proxy and is not given the API's address"
        fix = f'in its values:\nkubernetesServiceEndpoint: {{host: {name}, port: "{port}"}}'
        yield finding("cni-api-address", message, fix, **change.spec.at("ClusterConfiguration", "proxy"))


@check
def cilium_gets_pod_ranges(change: Change) -> Iterator[Finding]:
    for addon in () if change.network.pod_ranges else change.spec.objects:
        if addon.ref.name == "cilium-config" and field(addon.data, "data", "ipam") == "kubernetes":
            message = "Cilium waits for each Node's pod range, and with no podSubnet a Node gets none"
            yield finding("cni-pool-mismatch", message, "set networking.podSubnet", **addon.at())


@check
def flannel_finds_its_interface(change: Change) -> Iterator[Finding]:
    """Unless it is told, flannel takes the default route's interface, and exits where there is none."""
    daemons = (addon for addon in change.spec.objects if addon.ref.kind == "DaemonSet" and "flanneld" in addon.text)
    if not any(not re.search(r"-iface|-public-ip|FLANNELD_(IFACE|PUBLIC_IP)", addon.text) for addon in daemons):
        return
    names = dict.fromkeys(host.interface.name for host in change.roster.hosts if host.interface)
    fix = (
        f"in its values:\nflannel: {{args: [--ip-masq, --kube-subnet-mgr, {', '.join(f'--iface={n}' for n in names)}]}}"
    )
    for host in (host for host in change.roster.joining if "routes" not in host.facts.unread):
        devices = {route.device for route in host.facts.routes if route.destination.prefixlen == 0}
        if host.interface and host.interface.name not in devices:
            cause = "would use its default route's interface" if devices else "exits, as it has no default route"
            message = f"flannel {cause}; the nodes reach each other through {host.interface.name}"
            yield finding("cni-interface", message, fix, host=host.address, harmless=devices)
