"""What a host's iptables rules do with a new connection. A port check cannot tell a REJECT from an unused port."""

import re
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from bootstrap.model.roster import Host
from bootstrap.probe.host import Unknown

OPTION = re.compile(r"(! )?(--?[a-z][\w-]*) ?((?![!-])\S*)")
NO_CONDITION = ("-m", "--reject-with", "--syn")
# Each distribution has its own name for IP-in-IP.
PROTOCOLS = dict.fromkeys(("ipencap", "ipv4"), "4")


class Packet(NamedTuple):
    source: str
    protocol: str
    port: int


def refuses(host: Host, packet: Packet) -> bool:
    """False too where the outcome hangs on a condition that is not understood here."""
    if ":" in packet.source or isinstance(host.facts.iptables_rules, Unknown):
        return False
    rules = re.sub(r'--comment (".*?(?<!\\)"|\S+)', "", host.facts.iptables_rules)
    verdict = _verdict(rules, "INPUT", host, packet)
    return verdict in ("DROP", "REJECT") if verdict else "-P INPUT DROP" in rules


def _verdict(rules: str, chain: str, host: Host, packet: Packet) -> str | None:
    for rule in re.findall(rf"(?m)^-A {re.escape(chain)} (.*?)-[jg] (\S+)", rules):
        conditions, target = rule
        results = [
            _holds(name, value, host, packet, negated=bool(no)) for no, name, value in OPTION.findall(conditions)
        ]
        if False in results:
            continue
        if target == "RETURN":
            return "unknown" if None in results else None
        verdict = target if target in ("ACCEPT", "DROP", "REJECT") else _verdict(rules, target, host, packet)
        if verdict and None not in results:
            return verdict
        if verdict in ("ACCEPT", "unknown"):
            return "unknown"
    return None


def _holds(name: str, value: str, host: Host, packet: Packet, *, negated: bool) -> bool | None:
    match name:
        case "-p":
            holds = PROTOCOLS.get(value, value) in (packet.protocol, "all")
        case "-s" | "-d" if re.fullmatch(r"[0-9.]+(/[0-9]+)?", value):
            holds = ip_address(packet.source if name == "-s" else host.ip or "") in ip_network(value, strict=False)
        case "-i" if host.interface:
            device = host.interface.name
            holds = device.startswith(value[:-1]) if value.endswith("+") else device == value
        case "--dport" | "--dports":
            spans = (ports.split(":") for ports in value.split(","))
            holds = any(int(span[0]) <= packet.port <= int(span[-1]) for span in spans)
        case "--dst-type":
            holds = value == "LOCAL"
        case "--state" | "--ctstate":
            holds = "NEW" in value.split(",")
        case _:
            return True if name in NO_CONDITION else None
    return holds != negated
