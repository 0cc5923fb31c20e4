"""Faults of a host's network. Each node has a network namespace of its own, and they stay inside it."""

from tests.e2e.faults.fault import Fault, on
from tests.lab.site import ADDRESS

RULE = "--protocol tcp --dport 10250 --jump"
LISTEN = "import socket, time; server = socket.create_server(('', 6443)); time.sleep(3600)"
WRONG_ADDRESS = "{address: w-2, nodeIP: 10.77.0.99}]"

FAULTS = [
    Fault(
        "API port taken",
        "port-in-use",
        "bare",
        on(
            "cp-1",
            f'systemd-run --unit=squatter python3 -c "{LISTEN}" && '
            "timeout 10 sh -c 'until ss -Hltn sport = :6443 | grep -q .; do sleep 0.1; done'",
        ),
        on("cp-1", "systemctl stop squatter"),
    ),
    Fault(
        "kubelet port rejected by iptables",
        "port-closed",
        "bare",
        on("w-1", f"iptables --append INPUT {RULE} REJECT"),
        tidy=on("w-1", f"iptables --delete INPUT {RULE} REJECT && iptables --delete INPUT {RULE} ACCEPT"),
    ),
    Fault(
        "no default route",
        "service-route-missing",
        "bare",
        on("w-1", "ip route delete default"),
        tidy=on("w-1", f"ip route delete 10.96.0.0/12 && ip route add default via {ADDRESS}"),
    ),
    Fault(
        "site network inside the pod range",
        "subnet-in-use",
        "bare",
        on("w-2", f"ip route add 10.244.8.0/22 via {ADDRESS}"),
        lambda lab, _: lab.edit("10.244.0.0/16", "10.245.0.0/16"),
        tidy=lambda lab: (lab.edit("10.245.0.0/16", "10.244.0.0/16"), lab.ssh("w-2", "ip route delete 10.244.8.0/22")),
    ),
    Fault(
        "nodeIP of no interface",
        "node-ip-absent",
        "bare",
        lambda lab: lab.edit("w-2]", WRONG_ADDRESS),
        lambda lab, _: lab.edit(WRONG_ADDRESS, "w-2]"),
    ),
    Fault(
        "resolver on loopback",
        "resolver-loopback",
        "bare",
        on("w-1", "echo nameserver 127.0.1.1 > /etc/resolv.conf"),
        on("w-1", f"echo nameserver {ADDRESS} > /etc/resolv.conf"),
    ),
]
