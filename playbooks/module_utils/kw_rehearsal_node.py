"""The kubelet and kube-proxy, each as far as it gets before it would touch the host."""

from __future__ import annotations

import json
import re
import select
import shutil
import socket
import time
from pathlib import Path
from typing import Any, Iterator

from . import kw_rehearsal_kubeadm
from .kw_host import read
from .kw_inputs import RehearsedKubelet, RehearsedProxy
from .kw_sandbox import Refusal, Sandbox, refused

PATIENCE_SECONDS = 20
FLAGS_FILE = "/var/lib/kubelet/kubeadm-flags.env"
PROXY_CONFIG, PROXY_KUBECONFIG = "/var/lib/kube-proxy/config.conf", "/var/lib/kube-proxy/kubeconfig.conf"
# The kubelet logs its version once it has taken its flags and config. It then ends at the first thing that is hidden.
ACCEPTED = re.compile(r"Kubelet version|\] Version: v1")
HIDDEN = re.compile(r"(?i)dial unix|\.sock\b|/proc/|/sys/|mountpoint|mountinfo|docker|validate service connection")


def try_kubelet(folder: Path, task: RehearsedKubelet) -> Iterator[dict[str, Any]]:
    sandbox = kw_rehearsal_kubeadm.with_host_files(folder / "kubelet", task.reads, task.files, task.removed)
    try:
        yield _kubelet(sandbox, task)
    except Refusal as refusal:
        yield refused(refusal)
    shutil.rmtree(sandbox.root)


def _kubelet(sandbox: Sandbox, task: RehearsedKubelet) -> dict[str, Any]:
    written = []
    if task.kubeadm:
        kw_rehearsal_kubeadm.install(sandbox, task.kubeadm.kubeadm, task.kubeadm.config)
        kw_rehearsal_kubeadm.run_phases(sandbox, task.kubeadm.phases)
        written = read(sandbox.at(FLAGS_FILE)).partition("=")[2].strip().strip('"').split()
    sandbox.install(Path(task.program), "kubelet")
    # Without this folder it panics. It takes an empty one for cgroup v1.
    sandbox.folder("/sys/fs/cgroup")
    with sandbox.start(["kubelet", *written, *task.flags]) as kubelet:
        ended = kubelet.ends_within(PATIENCE_SECONDS)
    cause = kubelet.last_error()
    if ended and task.cgroup_v2 and re.search(r"cgroups? ?v[12]", cause):
        return {"kind": "unchecked", "text": f"the kubelet's settings, which need the real cgroups: {cause}"}
    if not ACCEPTED.search(kubelet.output()) or (ended and not HIDDEN.search(cause)):
        raise Refusal("kubelet", cause)
    return {"kind": "note", "text": f"the kubelet took its settings, and got as far as: {cause}"}


def try_proxy(folder: Path, task: RehearsedProxy) -> Iterator[dict[str, Any]]:
    """It asks for its Node once it has taken its config, and sets sysctls and rules only with the answer."""
    sandbox = Sandbox(folder / "kube-proxy")
    sandbox.unpack(Path(task.archive), task.image)
    sandbox.write(PROXY_CONFIG, task.config)
    with socket.create_server(("127.0.0.1", 0)) as api:
        sandbox.write(PROXY_KUBECONFIG, _kubeconfig(f"https://127.0.0.1:{api.getsockname()[1]}"))
        with sandbox.start(["kube-proxy", f"--config={PROXY_CONFIG}", f"--hostname-override={task.node}"]) as proxy:
            deadline, asked = time.monotonic() + PATIENCE_SECONDS, False
            while not asked and proxy.poll() is None and time.monotonic() < deadline:
                asked = bool(select.select([api], [], [], 0.1)[0])
            ended = proxy.poll() is not None
    if asked:
        yield {"kind": "note", "text": "kube-proxy took its settings, and asked for its Node"}
    elif ended and not HIDDEN.search(proxy.last_error()):
        yield refused(Refusal("kube-proxy", proxy.last_error()))
    else:
        yield {"kind": "unchecked", "text": f"kube-proxy's settings, as it got no further than: {proxy.last_error()}"}
    shutil.rmtree(sandbox.root)


def _kubeconfig(server: str) -> str:
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "default", "cluster": {"server": server}}],
            "users": [{"name": "default", "user": {"token": "none"}}],
            "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
            "current-context": "default",
        }
    )
