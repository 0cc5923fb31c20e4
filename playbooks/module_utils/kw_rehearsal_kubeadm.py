"""kubeadm in a root folder of its own, where it writes what the run would have it write on the host."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Mapping, Sequence

from .kw_host import read
from .kw_sandbox import Refusal, Sandbox

# kubeadm mounts those of them that it finds.
TRUST = (
    "/etc/pki",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ca-certificates",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
)
CONFIG = "/kubeadm.yaml"


def with_host_files(root: Path, reads: Iterable[str], files: Mapping[str, str], removed: Iterable[str] = ()) -> Sandbox:
    """Copies of what the host has now, and then the run's own changes."""
    sandbox = Sandbox(root)
    for path in reads:
        sandbox.copy(Path(path))
    for path in removed:
        sandbox.at(path).unlink(missing_ok=True)
    for path, text in files.items():
        sandbox.write(path, text)
    return sandbox


def install(sandbox: Sandbox, program: str, config: str) -> None:
    sandbox.install(Path(program), "kubeadm")
    sandbox.write(CONFIG, config)
    for name in TRUST:
        if Path(name).is_dir():
            sandbox.folder(name)


def run_phases(sandbox: Sandbox, phases: Iterable[Sequence[str]]) -> None:
    """Raises Refusal."""
    for phase in phases:
        with sandbox.start(["kubeadm", "init", "phase", *phase, f"--config={CONFIG}"]) as kubeadm:
            if kubeadm.wait():
                raise Refusal("kubeadm", kubeadm.last_error())


def credentials(sandbox: Sandbox, pki: str) -> dict[str, str]:
    """The certificates, keys and kubeconfigs that it holds now, by their paths on a host."""
    found = {f"/etc/kubernetes/{path.name}": path for path in sandbox.folder("/etc/kubernetes").glob("*.conf")}
    for path in sandbox.folder(pki).rglob("*"):
        if path.suffix in (".crt", ".key", ".pub"):
            found[str(Path(pki, path.relative_to(sandbox.at(pki))))] = path
    return {name: read(sandbox.at(name)) for name in found if sandbox.at(name).is_file()}
