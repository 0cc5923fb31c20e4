"""A control plane of the target release, started from its manifests on a copy of etcd."""

from __future__ import annotations

import base64
import re
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping

from .kw_host import Failure, read, require, run
from .kw_kube import KUBERNETES, fetch
from .kw_readback import API_PORT, ETCD, Copy
from .kw_sandbox import Program, Sandbox

PEER = "https://127.0.0.1:2380"
HEALTH = "http://127.0.0.1:2381"
MEMBER = {"name": "rehearsal", "initial-cluster": f"rehearsal={PEER}", "initial-advertise-peer-urls": PEER}
PORTS = {"kube-apiserver": API_PORT, "kube-controller-manager": 10257, "kube-scheduler": 10259}
# The lease in the copy is the live leader's, and would first have to run out.
LEADS = {"leader-elect": "false"}
REWRITTEN: Mapping[str, Mapping[str, str | None]] = {
    "etcd": {
        **MEMBER,
        **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), ETCD),
        **dict.fromkeys(("listen-client-http-urls", "wal-dir")),
        "listen-peer-urls": PEER,
        "listen-metrics-urls": HEALTH,
        "data-dir": "/data",
    },
    "kube-apiserver": {"etcd-servers": ETCD, "etcd-servers-overrides": None},
    "kube-controller-manager": LEADS,
    "kube-scheduler": LEADS,
}
PATIENCE_SECONDS = 120


class Refusal(Exception):
    """A component, and why it does not run."""


def restore(utility: Path, snapshot: Path, data: Path) -> None:
    flags = (f"--{name}={value}" for name, value in MEMBER.items())
    run(utility, "snapshot", "restore", snapshot, f"--data-dir={data}", *flags, timeout=1800)


class ControlPlaneCopy:
    def __init__(
        self,
        folder: Path,
        archive: Path,
        images: Mapping[str, str],
        manifests: Mapping[str, Any],
        files: Mapping[str, str],
        root: Path = Path("/"),
    ) -> None:
        """`images` and `manifests` are by component. `files` take the place of the host's, which lie under `root`."""
        self._root = root
        self._files = {Path(path): text for path, text in files.items()}
        self._folder, self._archive, self._images, self._manifests = folder, archive, images, manifests

    def rehearse(self, data: Path) -> Iterator[dict[str, Any]]:
        """Raises Refusal where nothing more can be tried. `data` is left as this release's etcd leaves it."""
        etcd_sandbox, api_sandbox = self._sandbox("etcd"), self._sandbox("kube-apiserver")
        data.rename(etcd_sandbox.at("/data"))
        with self._start("etcd", etcd_sandbox) as etcd:
            self._await("etcd", etcd, lambda: fetch(f"{HEALTH}/health"))
            copy = self._connect(api_sandbox, self._on_host(KUBERNETES / "admin.conf"))
            if copy.drop_webhooks():
                yield {"kind": "unchecked", "text": "the admission webhooks, which were taken out of the copy"}
            with self._start("kube-apiserver", api_sandbox) as api:
                yield from self._with_api(api, api_sandbox, copy)
            etcd.terminate()
            etcd.ends_within(30)
        etcd_sandbox.at("/data").rename(data)

    def _with_api(self, api: Program, sandbox: Sandbox, copy: Copy) -> Iterator[dict[str, Any]]:
        self._await("kube-apiserver", api, lambda: copy.get("/livez/ping"))
        keys = self._flag("kube-apiserver", "encryption-provider-config")
        if keys and re.search(r"""(?m)^[^#\n]*\bkms["']?\s*:""", read(sandbox.at(keys))):
            text = "stored objects, the scheduler and the controller manager: without its KMS the copy cannot be read"
            yield {"kind": "unchecked", "text": text}
            return
        # One unreadable object can keep the server from ever being ready, and is then the better thing to report.
        with suppress(Refusal):
            self._await("kube-apiserver", api, lambda: copy.get("/readyz"), 30)
        self._await("kube-apiserver", api, lambda: copy.get("/apis"))
        reports = list(copy.read_back())
        yield from reports
        if any(report["kind"] == "unreadable" for report in reports):
            yield {"kind": "unchecked", "text": "the scheduler and the controller manager, until all can be read"}
            return
        self._await("kube-apiserver", api, lambda: copy.get("/readyz"))
        yield {"kind": "read", "text": f"{copy.objects} objects"}
        if "kube-scheduler" in self._manifests:
            yield from self._clients(copy)

    def _clients(self, copy: Copy) -> Iterator[dict[str, Any]]:
        def has_controllers() -> None:
            # Each controller gets a check of its own once all have started, or failed to.
            checks = copy.get("/healthz?verbose", port=PORTS["kube-controller-manager"])
            require(checks.count("[+]") > 3, "its controllers have not started")

        with ExitStack() as stack:
            names = ("kube-controller-manager", "kube-scheduler")
            programs = {name: stack.enter_context(self._start(name, self._sandbox(name))) for name in names}
            with suppress(Refusal):
                self._await(names[0], programs[names[0]], has_controllers, 20)
            time.sleep(2)
            for name, program in programs.items():
                try:
                    self._await(name, program, partial(copy.get, "/healthz", port=PORTS[name]))
                except Refusal as refusal:
                    yield refused(refusal)

    def _sandbox(self, name: str) -> Sandbox:
        sandbox, spec = Sandbox(self._folder / name), self._manifests[name]["spec"]
        sandbox.unpack(self._archive, self._images[name])
        sources = {volume["name"]: volume.get("hostPath", {}) for volume in spec.get("volumes", ())}
        for mount in spec["containers"][0].get("volumeMounts", ()):
            source, path = sources[mount["name"]], mount["mountPath"]
            there = "path" in source and self._on_host(Path(source["path"])).exists()
            root = Path(source.get("path", "/nonexistent"), mount.get("subPath", ""))
            planned = {file: text for file, text in self._files.items() if root in (file, *file.parents)}
            if source.get("type") in ("File", "Directory") and not there and not planned:
                raise Refusal(name, f"the host has no {source['path']} to mount")
            if there and path != self._flag(name, "data-dir"):
                sandbox.copy(self._on_host(root), path)
            elif source.get("type") == "FileOrCreate":
                sandbox.write(path, "")
            elif root not in planned:
                sandbox.folder(path)
            for file, text in planned.items():
                sandbox.write(str(path / file.relative_to(root)), text)
            if path.endswith(".conf") and sandbox.at(path).is_file():
                sandbox.write(path, _to_loopback(read(sandbox.at(path))))
        return sandbox

    def _on_host(self, path: Path) -> Path:
        return self._root / path.relative_to("/")

    def _start(self, name: str, sandbox: Sandbox) -> Program:
        own = dict(REWRITTEN[name])
        if name in PORTS:
            own.update({"bind-address": "127.0.0.1", "secure-port": str(PORTS[name])})
        if self._flag(name, "audit-log-path"):
            own["audit-log-path"] = "/tmp/audit.log"
        words = [word for word in self._words(name) if word.lstrip("-").partition("=")[0] not in own]
        variables = self._manifests[name]["spec"]["containers"][0].get("env", ())
        return sandbox.start(
            [*words, *(f"--{flag}={value}" for flag, value in own.items() if value)],
            {variable["name"]: variable["value"] for variable in variables if "value" in variable},
        )

    def _connect(self, sandbox: Sandbox, admin_config: Path) -> Copy:
        admin = self._folder / "admin.pem"
        parts = re.findall(r"client-(?:certificate|key)-data: (\S+)", read(admin_config))
        require(len(parts) == 2, f"{admin_config} holds no client certificate")
        admin.write_bytes(b"\n".join(map(base64.b64decode, parts)))
        certificate, key = (str(sandbox.at(self._flag("kube-apiserver", f"etcd-{x}file"))) for x in ("cert", "key"))
        return Copy(
            (str(admin), str(admin)), (certificate, key), self._flag("kube-apiserver", "etcd-prefix") or "registry"
        )

    def _await(
        self, name: str, program: Program, check: Callable[[], object], seconds: float = PATIENCE_SECONDS
    ) -> None:
        deadline = time.monotonic() + seconds
        while not program.ends_within(0.3):
            try:
                check()
                return
            except Failure as failure:
                if time.monotonic() > deadline:
                    raise Refusal(name, f"it is not healthy after {seconds:.0f} s: {failure}") from None
        require(program.returncode != -9, f"{name} was killed, most likely at the rehearsal's memory limit")
        raise Refusal(name, program.last_error())

    def _words(self, name: str) -> list[str]:
        container = self._manifests[name]["spec"]["containers"][0]
        return [*container.get("command", ()), *container.get("args", ())]

    def _flag(self, name: str, flag: str) -> str:
        return next((word.partition("=")[2] for word in self._words(name)[::-1] if word.startswith(f"--{flag}=")), "")


def refused(refusal: Refusal) -> dict[str, Any]:
    return {"kind": "refused", "component": refusal.args[0], "text": refusal.args[1]}


def _to_loopback(kubeconfig: str) -> str:
    """The API server's certificate does not name the loopback address."""
    return re.sub(
        r"(?m)^( *)server: .*", rf"\1server: https://127.0.0.1:{API_PORT}\n\1tls-server-name: kubernetes", kubeconfig
    )
