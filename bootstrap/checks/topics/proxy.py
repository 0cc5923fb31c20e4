"""Variables that would send the cluster's own traffic to a proxy. Its URL may hold a password, and is never shown."""

import re
import shlex
from collections.abc import Iterator

from bootstrap.checks.affected import affected, in_cluster, joins, ranges, warning_if
from bootstrap.checks.change import Change
from bootstrap.checks.host.kubelet_command import configured_environment
from bootstrap.checks.host.proxies import Proxies
from bootstrap.checks.reach import endpoint_address, takes_the_files_proxy
from bootstrap.checks.registry import check
from bootstrap.core.findings import Finding, blocker, warning


def _api(change: Change) -> list[str]:
    first = (host.ip for host in change.roster.control_planes if host.ip)
    return [endpoint_address(change)[0]] if change.endpoint else list(first)


def _cluster(change: Change) -> list[str]:
    networks = (*ranges(change, "serviceSubnet"), *ranges(change, "podSubnet"))
    return [*_api(change), *map(str, networks), *(host.ip for host in in_cluster(change) if host.ip)]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


@check
def static_pods_bypass_the_proxy(change: Change) -> Iterator[Finding]:
    """With proxy variables in its manifest, the API server's calls to webhooks and kubelets time out."""
    for host in change.roster.control_planes:
        for pod in (pod for pod in host.facts.static_pods if pod.name.startswith("kube-")):
            listed = pod.manifest["spec"]["containers"][0].get("env") or ()
            variables = {str(each.get("name")): str(each.get("value", "")) for each in listed if isinstance(each, dict)}
            if missed := Proxies.of(variables).proxied([*_cluster(change), ".svc"]):
                message = f"{pod.path} sets a proxy, and its NO_PROXY misses {_listed(missed)}"
                fix = f"remove the proxy variables from that file, or add to its NO_PROXY: {','.join(missed)}"
                yield warning("proxy-in-manifest", message, fix, host=host.address)


@check
def runtimes_bypass_the_proxy(change: Change) -> Iterator[Finding]:
    """CNI plugins inherit the runtime's variables, so one that calls the API through a proxy starts no pod."""
    for host in affected(change):
        if not host.runtime or takes_the_files_proxy(change, host):
            continue
        unit = host.runtime.unit
        proxies = Proxies.in_text(host.facts.unit(unit).environment)
        if proxies.https and (missed := proxies.proxied(_cluster(change))):
            direct = ",".join(each for each in (*proxies.direct, *missed) if re.fullmatch(r"[][\w.:/*-]+", each))
            folder = f"/etc/systemd/system/{unit}.service.d"
            lines = shlex.join(["printf", r"%s\n", "[Service]", f"Environment=NO_PROXY={direct}"])
            restart = f"systemctl daemon-reload && systemctl restart {unit}"
            fix = f"mkdir -p {folder} && {lines} > {folder}/zz-no-proxy.conf && {restart}"
            message = f"{unit}.service has a proxy, and its NO_PROXY misses {_listed(missed)}"
            # The routed network's plugins call nobody.
            yield warning_if(
                change.routed or not joins(host), blocker("proxy-in-runtime", message, fix, host=host.address)
            )


@check
def kubelets_bypass_the_proxy(change: Change) -> Iterator[Finding]:
    """A kubelet that asks a proxy for the API server never registers, unless the proxy happens to reach it."""
    for host in affected(change):
        if missed := Proxies.of(configured_environment(host.facts)).proxied(_api(change)):
            message = f"the kubelet's unit or environment file sets a proxy, and its NO_PROXY misses {_listed(missed)}"
            fix = f"remove those variables, as the kubelet pulls nothing; or add to NO_PROXY: {','.join(missed)}"
            yield warning_if(not joins(host), blocker("proxy-in-kubelet", message, fix, host=host.address))
