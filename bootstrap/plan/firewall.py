"""Openings in an active firewalld or ufw. The operator's own rules stay."""

import re
from itertools import pairwise

from bootstrap.model.change import Change
from bootstrap.model.network_plugins import IPIP
from bootstrap.plan.edits import Edits

NODE_PORTS = "30000-32767"


def open_ports(change: Change, edits: Edits) -> None:
    host = edits.host
    ports = ["10250", NODE_PORTS, *([str(change.spec.api_port), "2379-2380"] if host.control_plane else [])]
    ports = [f"{port}/tcp" for port in ports]
    ports += dict.fromkeys(str(port) for port in change.network.ports if port.protocol != IPIP)
    protocols = [port.protocol for port in change.network.ports if port.protocol == IPIP]
    pods = [str(subnet) for subnet in change.network.pod_ranges]
    if host.facts.firewalld:
        _firewalld(edits, ports, protocols, pods, change.network.bridge)
    if host.facts.ufw_is_active:
        _ufw(edits, ports, pods)


def _firewalld(edits: Edits, ports: list[str], protocols: list[str], pods: list[str], bridge: str | None) -> None:
    host, shown = edits.host, edits.host.facts.firewalld or {}
    zones = {block.split()[0]: block.split() for block in re.split(r"\n(?=\S)", shown["zones"]) if block.strip()}
    device = host.interface.name if host.interface else None
    zone = next((name for name, words in zones.items() if device in words), shown["default"].strip())
    # Traffic from a trusted source is forwarded too.
    wanted = [(zone, "port", port) for port in ports] + [("trusted", "source", subnet) for subnet in pods]
    wanted += [(zone, "protocol", number) for number in protocols]
    rules = [(name, f"{kind}={value}") for name, kind, value in wanted if value not in zones.get(name, ())]
    # A node's packets for a pod elsewhere have the node's own address, and firewalld forwards only within a zone.
    if bridge and not any(bridge in words for words in zones.values()):
        rules.append((zone, f"interface={bridge}"))
    if bridge and ("forward:", "no") in pairwise(zones.get(zone, ())):
        rules.append((zone, "forward"))
    for name, rule in rules:
        for start in (("firewall-cmd", "--permanent", f"--zone={name}"), ("firewall-cmd", f"--zone={name}")):
            edits.run(*start, f"--add-{rule}", undo=(*start, f"--remove-{rule}"))


def _ufw(edits: Edits, ports: list[str], pods: list[str]) -> None:
    status = str(edits.host.facts.ufw_status)
    rules: dict[str, tuple[str, ...]] = {
        rf"^{port}\s+ALLOW\s+Any": ("allow", port) for port in (given.replace("-", ":") for given in ports)
    }
    for subnet in pods:
        rules[rf"^Anywhere.*ALLOW\s+{re.escape(subnet)}"] = ("allow", "from", subnet)
        rules[rf"^Anywhere.*ALLOW FWD\s+{re.escape(subnet)}"] = ("route", "allow", "from", subnet)
        rules[rf"^{re.escape(subnet)}\s+ALLOW FWD"] = ("route", "allow", "to", subnet)
    for pattern, rule in rules.items():
        if not re.search(pattern, status, re.MULTILINE):
            undo = ("route", "delete", *rule[1:]) if rule[0] == "route" else ("delete", *rule)
            edits.run("ufw", *rule, undo=("ufw", *undo))
