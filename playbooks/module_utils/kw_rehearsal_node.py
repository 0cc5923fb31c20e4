"""The kubelet and kube-proxy, each as far as it gets before it would touch the host."""

from __future__ import annotations

import json
import re
import select
import shutil
import signal
import socket
import time
from pathlib import Path
from typing import Any, Iterator, Sequence

from . import kw_rehearsal_kubeadm
from .kw_host import read
from .kw_inputs import RehearsedKubelet, RehearsedProxy
from .kw_rehearsal_machine import describe_machine, unready_runtime
from .kw_sandbox import Program, Refusal, Sandbox, refused

PATIENCE_SECONDS = 20
FLAGS_FILE = "/var/lib/kubelet/kubeadm-flags.env"
PROXY_CONFIG, PROXY_KUBECONFIG = "/var/lib/kube-proxy/config.conf", "/var/lib/kube-proxy/kubeconfig.conf"
STEADY_SECONDS = 1
# The kubelet logs its version once it has taken its flags and config, and the other once it has built all its parts.
ACCEPTED, STARTED = re.compile(r"Kubelet version|\] Version: v1"), "Started kubelet"
HIDDEN = re.compile(r"(?i)dial unix|/(proc|sys|dev)/\S*:? no such|mountpoint|docker|permission denied")
"""What the sandbox lacks, and the host may have."""
NO_ROOT = re.compile(r"missing paths|cgroup-root .* doesn't exist")
PLAINEST = ("--kubeconfig=", "--container-runtime=")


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
    flags = [*written, *task.flags]
    given = {name: value for name, _, value in (flag.partition("=") for flag in flags)}
    describe_machine(sandbox)
    for checkpoint in Path(given.get("--root-dir") or "/var/lib/kubelet").glob("*_state"):
        sandbox.copy(checkpoint)
    if (lock := Path(given.get("--lock-file", "")).parent).is_absolute() and lock.is_dir():
        sandbox.folder(str(lock))
    with unready_runtime(sandbox, task.runtime):
        if not (kubelet := _fails(sandbox, flags)):
            return {"kind": "note", "text": "the kubelet started with its settings, and waited for the runtime"}
        cause = kubelet.last_error()
        if task.cgroup_v2 and "cgroup" in cause and not NO_ROOT.search(cause):
            return {"kind": "unchecked", "text": f"the kubelet's settings, which need the real cgroups: {cause}"}
        if kubelet.returncode == -signal.SIGKILL:
            return {"kind": "unchecked", "text": f"the kubelet's start, which took too long: {cause}"}
        if not ACCEPTED.search(kubelet.output()):
            raise Refusal("kubelet", cause)
        # It is the settings' fault only if this release starts here without them.
        plain = [flag for flag in flags if flag.startswith(PLAINEST) or flag == "--fail-cgroupv1=false"]
        plain += [f"--container-runtime-endpoint={task.runtime}", "--root-dir=/plain"]
        if not HIDDEN.search(cause) and _outlasts(_fails(sandbox, plain), cause):
            raise Refusal("kubelet", cause)
    return {"kind": "unchecked", "text": f"the kubelet's start, as the sandbox took it no further than: {cause}"}


def _outlasts(plain: Program | None, cause: str) -> bool:
    """An old release may not start whole in the sandbox, and then still gets further than with a bad setting."""
    return not plain or (plain.last_error() != cause and bool(HIDDEN.search(plain.last_error())))


def _fails(sandbox: Sandbox, flags: Sequence[str]) -> Program | None:
    with sandbox.start(["kubelet", *flags]) as kubelet:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not kubelet.ends_within(0.1) and time.monotonic() < deadline:
            if STARTED in kubelet.output() and not kubelet.ends_within(STEADY_SECONDS):
                return None
    return kubelet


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
