"""What kube-proxy refuses at its start. kubeadm passes its configuration on unchecked."""

from collections.abc import Iterator
from functools import partial

from bootstrap.checks.config.limits import limit_findings
from bootstrap.config.faults import shown
from bootstrap.config.spec import Spec
from bootstrap.config.values import FORMS, MEDIA_TYPES, nanoseconds
from bootstrap.core.findings import Finding, finding
from bootstrap.core.versions import Minor
from bootstrap.knowledge import behaviours

_KIND = "KubeProxyConfiguration"


def kube_proxy_findings(spec: Spec, minor: Minor) -> Iterator[Finding]:
    if not spec.installs("kube-proxy"):
        return
    mode, at = spec.get(_KIND, "mode", default="iptables"), partial(spec.at, _KIND)
    unread = {"ipvs", "nftables"} - {mode}
    config = {name: value for name, value in spec.documents.get(_KIND, {}).items() if name not in unread}
    yield from limit_findings("kube-proxy", config, minor, at)
    if mode == "ipvs" and minor in behaviours.IPVS_DEPRECATED:
        message = f"kube-proxy's ipvs mode is deprecated since {behaviours.IPVS_DEPRECATED.first}"
        yield finding("config-proxy-mode-deprecated", message, "use nftables, or iptables on old kernels", **at("mode"))
    least, period = (nanoseconds(spec.get(_KIND, mode, name, default="0")) for name in ("minSyncPeriod", "syncPeriod"))
    if period >= 0 and least > (period or nanoseconds("30s")):
        message = f"kube-proxy will not start: `{mode}.minSyncPeriod` is longer than `syncPeriod`, by default 30s"
        yield finding("config-conflict", message, "shorten it, or raise `syncPeriod`", **at(mode, "minSyncPeriod"))
    detection = config.get("detectLocalMode")
    needed = {"BridgeInterface": "bridgeInterface", "InterfaceNamePrefix": "interfaceNamePrefix"}.get(str(detection))
    if needed and not spec.get(_KIND, "detectLocal", needed):
        message = f"kube-proxy will not start: the detectLocalMode {detection} needs an interface"
        yield finding("config-conflict", message, f"set `detectLocal.{needed}`", **at("detectLocalMode"))
    accepted = spec.get(_KIND, "clientConnection", "acceptContentTypes")
    if accepted and not any(known in accepted for known in (*MEDIA_TYPES, "/*")):
        message = f"kube-proxy would learn of no Service, as the API server cannot answer in `{shown(accepted)}`"
        yield finding("config-value-refused", message, "remove it", **at("clientConnection", "acceptContentTypes"))
    addresses = config.get("nodePortAddresses", ())
    keywords = [word for word, releases in behaviours.NODE_PORT_ADDRESS_KEYWORDS.items() if minor in releases]
    for index, text in enumerate(addresses):
        # While `primary` is the only keyword, it must stand alone.
        if not FORMS["cidr"].fits(text) and (text not in keywords or (len(keywords) == 1 and len(addresses) > 1)):
            message = f"kube-proxy {minor} will not start with `{shown(text)}` in this list of nodePortAddresses"
            fix = "list ranges such as 192.0.2.0/24" + ", or write [primary]" * bool(keywords)
            yield finding("config-value-refused", message, fix, **at("nodePortAddresses", index))
