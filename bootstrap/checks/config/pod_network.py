"""Whether the file's choice of pod network suits its hosts and its release, as far as the file alone shows."""

from collections.abc import Iterator
from ipaddress import ip_network

from bootstrap.config.spec import Spec
from bootstrap.config.values import is_ip
from bootstrap.core.findings import Finding, finding
from bootstrap.core.versions import Version
from bootstrap.knowledge.network_charts import NETWORK_CHARTS


def network_chart_findings(spec: Spec) -> Iterator[Finding]:
    minor = spec.version and spec.version.branch
    for chart in spec.charts:
        known = next((known for known in NETWORK_CHARTS.values() if known.chart == chart.chart.split("/")[-1]), None)
        if not (minor and known and (table := known.table) and (version := Version.search(chart.version))):
            continue
        addon, dated = f"{table.name} {version}", f"its makers' table of {table.date}"
        if not (row := table.row_of(version)):
            message = f"{addon} is not in {dated}, so its support for {minor} is not known"
            yield finding("addon-support-unknown", message, f"look it up at {table.source}", **chart.line.place)
        elif not row.supports(minor):
            message = f"{addon} supports Kubernetes {row.oldest} to {row.newest}, not {minor}, by {dated}"
            other = known.fitting(minor)
            fix = f"use version {other} of the chart" if other else "choose one of those releases, or a newer chart"
            yield finding("addon-unsupported", message, f"{fix}; see {table.source}", **chart.line.place)


def routed_doubts(spec: Spec) -> Iterator[Finding]:
    """For a file that was just written. A plan asks the hosts, and blocks."""
    if spec.cluster.network != "routed":
        return
    fix, place = "run init again with --force and --network flannel, calico or cilium", spec.at("Cluster", "network")
    if ":" in (spec.pod_subnet or ""):
        message = f"the routed network does not carry IPv6, and the pod range is {spec.pod_subnet}"
        yield finding("routed-needs-ipv4", message, fix, harmless=True, **place)
    addresses = filter(is_ip, (node.node_ip or node.address for node in spec.nodes))
    subnets = dict.fromkeys(str(ip_network((ip, 64 if ":" in ip else 24), strict=False)) for ip in addresses)
    if len(subnets) > 1 or any(":" in subnet for subnet in subnets):
        shown = ", ".join(list(subnets)[:3]) + " and more" * (len(subnets) > 3)
        message = f"the routed network needs one IPv4 subnet, and the hosts' addresses are in {shown}"
        yield finding("routed-needs-one-subnet", message, f"unless they share one, {fix}", harmless=True, **place)
