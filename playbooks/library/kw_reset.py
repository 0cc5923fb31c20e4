"""Undoes an init or a join and, if asked, all else that the host's state says Kubewright did."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..module_utils import kw_state
from ..module_utils.kw_cri import Cri
from ..module_utils.kw_host import (
    HOME,
    RUN,
    Failure,
    attempt,
    change,
    log,
    private_file,
    read,
    remove,
    set_hosts_line,
    which,
    write,
)
from ..module_utils.kw_module import serve

PKI = Path("/etc/kubernetes/pki")
OUR_CHAINS = re.compile(r"(KUBE-|KUBEWRIGHT-|CNI-HOSTPORT|CNI-DN-)")
FOLDERS = ("/etc/kubernetes/tmp", "/etc/kubewright", "/usr/local/lib/kubewright", "/var/lib/cni/networks/kubewright")


def reset(
    runtime: str,
    argv: list[str] | None = None,
    config: str | None = None,
    etcd_data: str | None = None,
    everything: bool = False,
    keep_authorities: bool = False,
) -> None:
    with kw_state.editing() as state:
        kw_state.begin(state, "reset")
    # They may be the operator's own, put there before the init.
    kept = {path: path.read_bytes() for path in PKI.rglob("*ca.*")} if keep_authorities else {}
    attempt("systemctl", "stop", "kubewright-kubeadm", "kubewright-proof")
    if argv:
        with private_file(config or "") as path_of_config:
            change(*argv, *[f"--config={path_of_config}"] * bool(config), timeout=600)
    if etcd_data:
        remove(Path(etcd_data))
    for path, content in kept.items():
        write(path, content, 0o600)
    if everything:
        _undo(state, runtime, joined=bool(argv))
    else:
        with kw_state.editing() as state:
            state["begun"] = sorted(set(state["begun"]) - {"reset", "init", "join"})


def _undo(state: dict[str, Any], runtime: str, joined: bool) -> None:
    try:
        cri = Cri(runtime)
        for name in state["images"]:
            cri.remove_image(name)
    except (Failure, OSError):
        log.append("the runtime does not answer, so its images stay")
    ours = [Path(path) for path, entry in state["files"].items() if not entry["existed"]]
    for path in ours:
        if path.suffix == ".service":
            attempt("systemctl", "disable", "--now", path.name)
    if joined:
        _clear_network()
    for path, entry in state["files"].items():
        _undo_file(Path(path), entry)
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
    for each in (*FOLDERS, RUN, HOME):
        remove(Path(each))


def _undo_file(path: Path, entry: dict[str, Any]) -> None:
    original = kw_state.original(path)
    if entry["sha256"] and path.exists() and kw_state.digest(read(path)) != entry["sha256"]:
        log.append(f"{path} was edited since Kubewright wrote it, and stays")
    elif not entry["existed"]:
        path.unlink(missing_ok=True)
    elif original.exists():
        write(path, original.read_bytes(), original.stat().st_mode & 0o777)
        log.append(f"put back {path}")


def _clear_network() -> None:
    attempt("ip", "route", "flush", "proto", "211")
    attempt("ip", "link", "delete", "kubewright0")
    for table in ("ip kube-proxy", "ip6 kube-proxy", "ip kubewright"):
        attempt("nft", "delete", "table", *table.split())
    for tool in filter(which, ("iptables", "ip6tables")):
        for table in ("filter", "nat", "mangle"):
            rules = attempt(tool, "--wait", "--table", table, "--list-rules").stdout.splitlines()
            chains = [rule[3:] for rule in rules if rule.startswith("-N ") and OUR_CHAINS.match(rule[3:])]
            jumps = [rule for rule in rules if rule.rpartition(" -j ")[2] in chains and rule.split()[1] not in chains]
            if chains:
                lines = [*("-D" + rule[2:] for rule in jumps), *(f"-{verb} {name}" for verb in "FX" for name in chains)]
                change(f"{tool}-restore", "--noflush", stdin="\n".join([f"*{table}", *lines, "COMMIT", ""]))


if __name__ == "__main__":
    serve(reset)
