"""Openings in an active firewalld or ufw. The operator's own rules stay."""

import re

from bootstrap.checks.change import Change
from bootstrap.plan.edits import Edits

NODE_PORTS = "30000-32767"


def open_ports(change: Change, edits: Edits) -> None:
    host = edits.host
    ports = ["10250", NODE_PORTS, *([str(change.spec.api_port), "2379-2380"] if host.control_plane else [])]
    pods = [subnet.strip() for subnet in (change.spec.pod_subnet or "").split(",") if subnet]
    if host.facts.firewalld:
        _firewalld(edits, ports, pods)
    if host.facts.ufw_is_active:
        _ufw(edits, ports, pods)


def _firewalld(edits: Edits, ports: list[str], pods: list[str]) -> None:
    host, shown = edits.host, edits.host.facts.firewalld or {}
    zones = {block.split()[0]: block.split() for block in re.split(r"\n(?=\S)", shown["zones"]) if block.strip()}
    device = host.interface.name if host.interface else None
    zone = next((name for name, words in zones.items() if device in words), shown["default"].strip())
    # Traffic from a trusted source is forwarded too; traffic to a pod comes from a pod, or has been through DNAT.
    wanted = [(zone, "port", f"{port}/tcp") for port in ports] + [("trusted", "source", subnet) for subnet in pods]
    for name, kind, value in wanted:
        if value not in zones.get(name, ()):
            for start in (("firewall-cmd", "--permanent", f"--zone={name}"), ("firewall-cmd", f"--zone={name}")):
                edits.run(*start, f"--add-{kind}={value}", undo=(*start, f"--remove-{kind}={value}"))


def _ufw(edits: Edits, ports: list[str], pods: list[str]) -> None:
    status = edits.host.facts.commands["ufw"]
    rules: dict[str, tuple[str, ...]] = {
        rf"^{port}\s+ALLOW\s+Any": ("allow", port) for port in (f"{each.replace('-', ':')}/tcp" for each in ports)
    }
    for subnet in pods:
        rules[rf"^Anywhere.*ALLOW\s+{re.escape(subnet)}"] = ("allow", "from", subnet)
        rules[rf"^Anywhere.*ALLOW FWD\s+{re.escape(subnet)}"] = ("route", "allow", "from", subnet)
        rules[rf"^{re.escape(subnet)}\s+ALLOW FWD"] = ("route", "allow", "to", subnet)
    for pattern, rule in rules.items():
        if not re.search(pattern, status, re.MULTILINE):
            undo = ("route", "delete", *rule[1:]) if rule[0] == "route" else ("delete", *rule)
            edits.run("ufw", *rule, undo=("ufw", *undo))
