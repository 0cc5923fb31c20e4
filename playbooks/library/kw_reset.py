"""Undoes an init or a join and, if asked, all else that the host's state says Kubewright did."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..module_utils import kw_blobs, kw_keys, kw_proxy, kw_state
from ..module_utils.kw_cri import Cri
from ..module_utils.kw_host import (
    HOME,
    RUN,
    Failure,
    attempt,
    change,
    log,
    private_file,
    remove,
    set_hosts_line,
    which,
    write,
)
from ..module_utils.kw_inputs import Reset
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation

PKI = Path("/etc/kubernetes/pki")
OUR_CHAINS = re.compile(r"(KUBE-|KUBEWRIGHT-|CNI-HOSTPORT|CNI-DN-)")
PROXY_TABLES = ("ip kube-proxy", "ip6 kube-proxy")
"""The next kube-proxy would take the chains that this one has emptied for finished ones."""
FOLDERS = ("/etc/kubernetes/tmp", "/etc/kubewright", "/usr/local/lib/kubewright", "/var/lib/cni/networks/kubewright")


def reset(task: Reset) -> None:
    with kw_state.editing() as state:
        kw_state.begin(state, Operation.RESET)
    # They may be the operator's own, put there before the init.
    kept = {path: path.read_bytes() for path in PKI.rglob("*ca.*")} if task.keep_authorities else {}
    attempt("systemctl", "stop", "kubewright-kubeadm", "kubewright-proof")
    if task.argv:
        kw_proxy.drop_emptied_chains()
        with private_file(task.config or "") as path_of_config:
            change(*task.argv, *[f"--config={path_of_config}"] * bool(task.config), timeout=600)
    if task.virtual_ip:
        change("ip", "address", "flush", "to", f"{task.virtual_ip}/32")
    if task.etcd_data:
        remove(Path(task.etcd_data))
    for path, content in kept.items():
        write(path, content, 0o600)
    if task.everything:
        _undo(state, task.runtime, joined=bool(task.argv))
    else:
        if task.argv:
            _delete_tables(*PROXY_TABLES)
        with kw_state.editing() as state:
            kw_state.drop(state, Operation.RESET, Operation.INIT, Operation.JOIN)


def _undo(state: dict[str, Any], runtime: str, joined: bool) -> None:
    try:
        cri = Cri(runtime)
        for name in state["images"]:
            cri.remove_image(name)
    except (Failure, OSError):
        log.append("the runtime does not answer, so its images stay")
    ours = [Path(path) for path, entry in state["files"].items() if not entry["existed"]]
    for path in ours:
        if path.suffix in (".service", ".timer"):
            attempt("systemctl", "disable", "--now", path.name)
    if joined:
        _clear_network()
    for path, entry in state["files"].items():
        kw_state.undo_file(Path(path), entry)
    set_hosts_line(None)
    change("systemctl", "daemon-reload")
    for name, folder in (("containerd", "/etc/containerd/"), ("crio", "/etc/crio/")):
        if any(path.startswith((folder, f"/etc/systemd/system/{name}.")) for path in state["files"]):
            attempt("systemctl", "try-restart", name)
    for folder in sorted(state["folders"], reverse=True):
        attempt("rmdir", folder)
    for argv in reversed(state["undo"]):
        done = attempt(*argv)
        log.extend(["$ " + " ".join(argv), *done.stderr.splitlines()])
    if joined:
        # Each may be a mount point. kubeadm has emptied the kubelet's, unless a pod's volume is still mounted in it.
        attempt("rm", "-rf", "--one-file-system", "/var/log/pods", "/var/log/containers")
        attempt("rmdir", "/var/lib/kubelet")
    for leftover in (*FOLDERS, kw_blobs.FOLDER, kw_keys.CONFIG, RUN, HOME):
        remove(Path(leftover))


def _delete_tables(*tables: str) -> None:
    for table in tables:
        attempt("nft", "delete", "table", *table.split())


def _clear_network() -> None:
    attempt("ip", "route", "flush", "proto", "211")
    for device in ("kubewright0", "kube-ipvs0"):
        attempt("ip", "link", "delete", device)
    _delete_tables(*PROXY_TABLES, "ip kubewright")
    for tool in filter(which, ("iptables", "ip6tables")):
        for table in ("filter", "nat", "mangle"):
            rules = attempt(tool, "--wait", "--table", table, "--list-rules").stdout.splitlines()
            chains = [rule[3:] for rule in rules if rule.startswith("-N ") and OUR_CHAINS.match(rule[3:])]
            jumps = [rule for rule in rules if rule.rpartition(" -j ")[2] in chains and rule.split()[1] not in chains]
            if chains:
                lines = [*("-D" + rule[2:] for rule in jumps), *(f"-{verb} {name}" for verb in "FX" for name in chains)]
                change(f"{tool}-restore", "--noflush", stdin="\n".join([f"*{table}", *lines, "COMMIT", ""]))


if __name__ == "__main__":
    serve(Reset, reset)
