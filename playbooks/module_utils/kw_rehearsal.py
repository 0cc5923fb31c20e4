"""What runs inside the rehearsal's sandbox. It reads its order from a folder, and leaves its reports there."""

from __future__ import annotations

import json
import re
import shutil
import sys
import tarfile
from pathlib import Path
from typing import Any, Iterator

from .kw_host import Failure, read, require, run
from .kw_jail import Jail
from .kw_kube import KUBERNETES, MANIFESTS
from .kw_standin import Refusal, StandIn, refused, restore

ORDER, REPORTS, SNAPSHOT, ETCD_UTILITY = "order.json", "reports.json", "snapshot.db", "etcdutl"
# kubeadm mounts those of them that it finds.
TRUST = (
    "/etc/pki",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ca-certificates",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
)
# The kubelet logs its version once it has taken its flags and config. It then ends at the first thing that is hidden.
ACCEPTED = re.compile(r"Kubelet version|\] Version: v1")
HIDDEN = re.compile(r"(?i)dial unix|\.sock\b|/proc/|/sys/|mountpoint|mountinfo|docker|validate service connection")


def network_namespace() -> int:
    return Path("/proc/self/ns/net").stat().st_ino


def main(folder: Path) -> None:
    order = json.loads(read(folder / ORDER))
    reports: list[dict[str, Any]] = []
    try:
        # Where it cannot make a namespace, systemd starts the unit without one.
        require(network_namespace() != order["host_network"], "systemd gave the sandbox no network of its own")
        for kubelet in order["kubelets"]:
            reports += ({**report, "version": kubelet["version"]} for report in _kubelet(folder, kubelet))
        for report in _control_planes(folder, order["control_planes"]):
            reports.append(report)
    except (Failure, OSError, tarfile.TarError) as failure:
        reports.append({"kind": "incomplete", "text": str(failure)})
    (folder / REPORTS).write_text(json.dumps(reports))


def _control_planes(folder: Path, hops: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each hop starts from the copy as the one before left it."""
    if hops:
        restore(folder / ETCD_UTILITY, folder / SNAPSHOT, folder / "data")
        (folder / SNAPSHOT).unlink()
    for hop in hops:
        work, version = folder / "hop", {"version": hop["version"]}
        try:
            stand_in = StandIn(work, Path(hop["archive"]), hop["images"], _manifests(work / "kubeadm", hop))
            yield from ({**each, **version} for each in stand_in.rehearse(folder / "data", KUBERNETES / "admin.conf"))
        except Refusal as refusal:
            yield {**refused(refusal), **version}
            return
        shutil.rmtree(work)


def _manifests(root: Path, hop: dict[str, Any]) -> dict[str, Any]:
    """As the target's kubeadm writes them, patches included."""
    jail = Jail(root)
    jail.install(Path(hop["kubeadm"]), "kubeadm")
    for path in (KUBERNETES, *map(Path, hop["reads"])):
        jail.copy(path)
    for name in TRUST:
        if Path(name).is_dir():
            jail.folder(name)
    shutil.rmtree(jail.folder(str(MANIFESTS)))
    jail.write("/kubeadm.yaml", hop["config"])
    for phase in (("control-plane", "all"), ("etcd", "local")):
        with jail.start(["kubeadm", "init", "phase", *phase, "--config=/kubeadm.yaml", *hop["flags"]]) as kubeadm:
            if kubeadm.wait():
                raise Refusal("kubeadm", kubeadm.last_words())
    # The standard library reads no YAML.
    as_json = ("kubectl", "patch", "--local", "--type=merge", "--patch={}", "--output=json", "--filename")
    return {name: json.loads(run(*as_json, jail.at(f"{MANIFESTS}/{name}.yaml"))) for name in hop["images"]}


def _kubelet(folder: Path, order: dict[str, Any]) -> Iterator[dict[str, Any]]:
    jail = Jail(folder / "kubelet")
    jail.install(Path(order["program"]), "kubelet")
    for path in order["reads"]:
        jail.copy(Path(path))
    for path, text in order["files"].items():
        jail.write(path, text)
    # Without this folder it panics. It takes an empty one for cgroup v1.
    jail.folder("/sys/fs/cgroup")
    with jail.start(["kubelet", *order["flags"]]) as kubelet:
        ended = kubelet.ends_within(20)
    cause = kubelet.last_words()
    if ended and order["cgroup_v2"] and re.search(r"cgroups? ?v[12]", cause):
        yield {"kind": "unchecked", "text": f"the kubelet's settings, which need the real cgroups: {cause}"}
    elif not ACCEPTED.search(kubelet.output()) or (ended and not HIDDEN.search(cause)):
        yield refused(Refusal("kubelet", cause))
    else:
        yield {"kind": "note", "text": f"the kubelet took its settings, and got as far as: {cause}"}
    shutil.rmtree(jail.root)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
