"""What flannel, Calico and Cilium need of the kernel, of kube-proxy and of the API's address."""

import re
from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, finding
from bootstrap.knowledge.network_charts import OLDEST_KERNELS
from bootstrap.model.change import Change
from bootstrap.model.network_plugins import variables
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
        given = variables(addon.data).get("KUBERNETES_SERVICE_HOST", "")
        # The name that `init` writes resolves only while it is the endpoint.
        stale = re.fullmatch("[a-z0-9-]+-api", str(given)) and given not in (name, *known)
        if given == "" or stale:
            told = f"looks for the API at {given}" if given else "is not given the API's address"
            message = f"Cilium replaces kube-proxy and {told}, but the endpoint is {change.endpoint}"
            fix = f"in its values:\nk8sServiceHost: {name}\nk8sServicePort: {port}"
            yield finding("cni-api-address", message, fix, **addon.at())
