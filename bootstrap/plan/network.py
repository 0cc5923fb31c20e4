"""The `routed` pod network: a bridge on each node, and a route to every other node's pod range."""

import json
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_network

from bootstrap.checks.change import Change
from bootstrap.plan.edits import HEADER, Edits
from bootstrap.plan.late import Late
from bootstrap.plan.runtime import CNI_CONF
from bootstrap.plan.runtimes.wanted import RuntimeFile
from bootstrap.plan.steps import Step, Variables, step
from bootstrap.probe.cluster import NodeFacts
from bootstrap.probe.host import SYSCTL_FILE
from bootstrap.probe.roster import Host

UNIT = "kubewright-network"
SCRIPT = "/etc/kubewright/network.sh"
ROUTES = "/etc/kubewright/routes"
# Routes with protocol 211 are Kubewright's. Docker sets the FORWARD policy to DROP, hence the accept rules.
SCRIPT_TEXT = f"""\
set -eu
pods={{pods}}
sysctl --quiet --ignore --load={SYSCTL_FILE}

ip route show proto 211 | while read -r range _; do
    grep -q "^$range " {ROUTES} || ip route delete "$range" proto 211
done
while read -r range node; do
    ip route replace "$range" via "$node" proto 211
done < {ROUTES}

if command -v iptables >/dev/null; then
    iptables-restore --wait --noflush <<RULES
*filter
:KUBEWRIGHT-FORWARD - [0:0]
-A KUBEWRIGHT-FORWARD -s $pods -j ACCEPT
-A KUBEWRIGHT-FORWARD -d $pods -j ACCEPT
COMMIT
*nat
:KUBEWRIGHT-POSTROUTING - [0:0]
-A KUBEWRIGHT-POSTROUTING -s $pods ! -d $pods -j MASQUERADE
COMMIT
RULES
    for place in filter:FORWARD nat:POSTROUTING; do
        set -- "${{{{place#*:}}}}" --wait --table "${{{{place%:*}}}}" --jump "KUBEWRIGHT-${{{{place#*:}}}}"
        iptables --check "$@" 2>/dev/null || iptables --insert "$@"
    done
else
    nft --file - <<RULES
add table ip kubewright
flush table ip kubewright
add chain ip kubewright postrouting {{{{ type nat hook postrouting priority 110; }}}}
add rule ip kubewright postrouting ip saddr $pods ip daddr != $pods masquerade
RULES
fi
"""
# Restarting a network manager or a firewall drops routes and rules, so this restarts with them.
OWNERS = "systemd-networkd.service NetworkManager.service networking.service firewalld.service nftables.service"
UNIT_TEXT = f"""\
[Unit]
Description=Routes and rules of the pod network
Wants=network-online.target
After=network-online.target {OWNERS}
PartOf={OWNERS}
StartLimitIntervalSec=0

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh {SCRIPT}
Restart=on-failure
RestartSec=3

[Install]
WantedBy=multi-user.target
"""


def route_pods(change: Change, hosts: Sequence[Host], nodes: Mapping[str, NodeFacts] | None) -> Iterator[Step]:
    """`nodes` is None where hosts are joining: their pod ranges are known only once they have."""

    def variables(host: Host) -> Variables | None:
        if nodes is None or not (host.name in nodes and nodes[host.name].pod_cidrs):
            return {"configure": Late(lambda moment: _edits(change, host, moment.nodes).variables())}
        edits = _edits(change, host, nodes)
        return {"configure": edits.variables()} if edits else None

    def details(host: Host) -> list[str]:
        if nodes is None or not (host.name in nodes and nodes[host.name].pod_cidrs):
            return ["a route to each other node's pod range; no pod restarts"]
        return _edits(change, host, nodes).describe()

    if change.routed:
        yield from step("network", "Route pod traffic between nodes", "configure", hosts, variables, details)


def _edits(change: Change, host: Host, nodes: Mapping[str, NodeFacts]) -> Edits:
    edits = Edits(host, "network")
    others = (node for name, node in sorted(nodes.items()) if name != host.name and node.pod_cidrs and node.addresses)
    routes = {node.pod_cidrs[0]: node.addresses[0] for node in others}
    pods = ip_network((change.spec.pod_subnet or "").split(",")[0], strict=False)
    written = [
        edits.write(RuntimeFile(ROUTES, "".join(f"{cidr} {address}\n" for cidr, address in routes.items()))),
        edits.write(RuntimeFile(SCRIPT, HEADER + SCRIPT_TEXT.format(pods=pods))),
        edits.write(RuntimeFile(f"/etc/systemd/system/{UNIT}.service", HEADER + UNIT_TEXT)),
    ]
    edits.write(RuntimeFile(f"{CNI_CONF}/10-kubewright.conflist", _conflist(host, nodes[host.name].pod_cidrs[0])))
    facts = host.facts
    in_force = {str(route.destination): route.via for route in facts.routes}
    accepts = "iptables" not in facts.tools or "-j KUBEWRIGHT-FORWARD" in facts.commands.get("iptables", "")
    if not facts.unit(UNIT).enabled:
        edits.enable.append(UNIT)
    if any(written) or not routes.items() <= in_force.items() or not accepts or "network" in facts.state.begun:
        edits.restart.append(UNIT)
    return edits


def _conflist(host: Host, pod_cidr: str) -> str:
    bridge = {
        "type": "bridge",
        "bridge": "kubewright0",
        "mtu": host.interface.mtu if host.interface else 1500,
        "isDefaultGateway": True,
        # Without it a pod cannot reach itself through its Service.
        "hairpinMode": True,
        "ipam": {"type": "host-local", "ranges": [[{"subnet": pod_cidr}]]},
    }
    plugins = [bridge, {"type": "portmap", "capabilities": {"portMappings": True}}]
    return json.dumps({"cniVersion": "0.4.0", "name": "kubewright", "plugins": plugins}, indent=2) + "\n"
