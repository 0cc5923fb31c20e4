"""A control plane, started from its manifests on a copy of etcd or on an empty one."""

from __future__ import annotations

import base64
import re
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Mapping

from .kw_evidence import refused_lease
from .kw_host import read, require, run
from .kw_kube import KUBERNETES, exchange, fetch, unverified
from .kw_pods import LEADERS
from .kw_readback import ETCD, Copy
from .kw_rehearsal_controllers import require_endpoints
from .kw_rehearsal_health import probe, probe_url, wait_for
from .kw_rehearsal_network import unprivileged, url
from .kw_sandbox import Program, Refusal, Sandbox, quotable, refused

PEER = "https://127.0.0.1:2380"
MEMBER = {"name": "rehearsal", "initial-cluster": f"rehearsal={PEER}", "initial-advertise-peer-urls": PEER}
REWRITTEN: Mapping[str, Mapping[str, str | None]] = {
    "etcd": {
        **MEMBER,
        **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), ETCD),
        **dict.fromkeys(("listen-client-http-urls", "wal-dir", "initial-cluster-state")),
        "listen-peer-urls": PEER,
        "data-dir": "/data",
    },
    "kube-apiserver": {"etcd-servers": ETCD, "etcd-servers-overrides": None},
}
"""The flags that get another value in the sandbox, or none."""
URLS = re.compile(r"((https?|unixs?)://[^,]+(,|$))*")
WELL_FORMED = {
    **{flag: URLS for flags in REWRITTEN.values() for flag in flags if flag.endswith(("-urls", "-servers"))},
    "etcd-servers-overrides": re.compile(r"([^#,/]*/[^#,]+#[^#,]+(,|$))*"),
    "initial-cluster-state": re.compile(r"new|existing|"),
}
"""Any other value of these stays, for the program to judge."""
TOKENS = "var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/kube-api-access-*/token"
STEADY_SECONDS = 2
MANAGER = "kube-controller-manager"
Reports = Iterator[Any]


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
        self._address = self._flag("kube-apiserver", "advertise-address") or "127.0.0.1"
        port = self._flag("kube-apiserver", "secure-port")
        self._server = url("https", self._address, int(port) if port.isdecimal() else 6443)

    def rehearse(
        self,
        data: Path,
        *,
        read_back: bool,
        first: Callable[[Copy], None] = lambda _: None,
        then: Callable[[Copy], Iterable[Any]] = lambda _: (),
    ) -> Reports:
        """`first` is called while the controllers start, and `then` while all are healthy.

        `data` is left as this release's etcd leaves it.

        Raises Refusal where nothing more can be tried.
        """
        etcd_sandbox, has_data = self._sandbox("etcd"), data.exists()
        data.mkdir(0o700, exist_ok=True)
        data.rename(etcd_sandbox.at("/data"))
        with self._start("etcd", etcd_sandbox) as etcd:
            api_sandbox = self._sandbox("kube-apiserver")
            self._await_probes("etcd", etcd)
            copy = self._connect(api_sandbox)
            if has_data and copy.drop_webhooks() and read_back:
                yield {"kind": "unchecked", "text": "the admission webhooks, which were taken out of the copy"}
            with self._start("kube-apiserver", api_sandbox) as api:
                clients = {name: self._sandbox(name) for name in LEADERS if name in self._manifests}
                wait_for("kube-apiserver", api, lambda: exchange(f"{self._server}/livez/ping", tls=unverified()))
                if obstacles := list(self._needs_kms(api_sandbox)):
                    yield from obstacles
                    return
                reports = list(self._read_back(api, copy)) if read_back else []
                yield from reports
                if any(report["kind"] == "unreadable" for report in reports):
                    yield {
                        "kind": "unchecked",
                        "text": "the scheduler and the controller manager, until all can be read",
                    }
                    return
                self._await_probes("kube-apiserver", api)
                if read_back:
                    self._try_tokens(copy)
                    yield {"kind": "read", "text": f"{copy.objects} objects"}
                if has_data:
                    copy.drop_leases()
                with ExitStack() as stack:
                    programs = {name: stack.enter_context(self._start(name, box)) for name, box in clients.items()}
                    first(copy)
                    yield from self._leaders(programs, copy, then, has_data)
            etcd.terminate()
            etcd.ends_within(30)
        etcd_sandbox.at("/data").rename(data)

    def _try_tokens(self, copy: Copy) -> None:
        """Running pods keep theirs for up to an hour. One alone may be of a pod that has been deleted."""
        tokens = []
        with suppress(OSError):
            tokens = [read(path).strip() for path in self._root.glob(TOKENS)]
        if len(tokens) > 1 and all(copy.send("GET", "/api", token=token)[0] == 401 for token in tokens):
            raise Refusal(
                "kube-apiserver", "it takes no token that this host's pods hold: keep their issuer, audience and key"
            )

    def _needs_kms(self, sandbox: Sandbox) -> Reports:
        keys = self._flag("kube-apiserver", "encryption-provider-config")
        if keys and re.search(r"""(?m)^[^#\n]*\bkms["']?\s*:""", read(sandbox.at(keys))):
            text = "stored objects, the scheduler and the controller manager: without its KMS the copy cannot be read"
            yield {"kind": "unchecked", "text": text}

    def _read_back(self, api: Program, copy: Copy) -> Reports:
        # One unreadable object can keep the server from ever being ready, and is then the better thing to report.
        with suppress(Refusal):
            wait_for("kube-apiserver", api, lambda: copy.get("/readyz"), 30)
        wait_for("kube-apiserver", api, lambda: copy.get("/apis"))
        return copy.read_back()

    def _leaders(
        self, programs: Mapping[str, Program], copy: Copy, then: Callable[[Copy], Iterable[Any]], has_data: bool
    ) -> Reports:
        if manager := programs.get(MANAGER):
            with suppress(Refusal):
                wait_for(MANAGER, manager, self._has_controllers, 20)
        steady = time.monotonic() + STEADY_SECONDS * bool(manager)
        if not (refusals := list(self._unhealthy(programs))):
            try:
                yield from then(copy)
                yield from require_endpoints(copy, manager) if manager and has_data else ()
            except Refusal as refusal:
                refusals = [refusal]
            time.sleep(max(0, steady - time.monotonic()))
            # One that has ended meanwhile is the cause of whatever else went wrong.
            refusals = list(self._unhealthy(programs)) or refusals
        yield from map(refused, refusals)

    def _has_controllers(self) -> None:
        """Each controller gets a check of its own once all have started, or failed to."""
        server = probe_url(self._container(MANAGER), "livenessProbe", self._address)
        require(server and fetch(f"{server}/healthz?verbose").count("[+]") > 3, "its controllers have not started")

    def _unhealthy(self, programs: Mapping[str, Program]) -> Iterator[Refusal]:
        for name, program in programs.items():
            try:
                self._await_probes(name, program)
            except Refusal as refusal:
                yield refusal
            else:
                if cause := refused_lease(program.output()):
                    yield Refusal(name, quotable(cause))

    def _await_probes(self, name: str, program: Program) -> None:
        wait_for(name, program, lambda: probe(self._container(name), self._address))

    def _sandbox(self, name: str) -> Sandbox:
        sandbox = Sandbox(self._folder / name)
        sandbox.unpack(self._archive, self._images[name])
        sources = {volume["name"]: volume.get("hostPath", {}) for volume in self._spec(name).get("volumes", ())}
        mounts = sorted(self._container(name).get("volumeMounts", ()), key=lambda mount: str(mount["mountPath"]))
        for mount in mounts:
            if mount["name"] not in sources:
                raise Refusal(name, f"its pod has no volume {mount['name']} to mount")
            self._mount(name, sandbox, sources[mount["name"]], mount)
        for mount in mounts:
            sandbox.set_writable(mount["mountPath"], not mount.get("readOnly"))
        return sandbox

    def _mount(self, name: str, sandbox: Sandbox, source: Mapping[str, str], mount: Mapping[str, str]) -> None:
        path = mount["mountPath"]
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
            sandbox.write(path, pointed_at(read(sandbox.at(path)), self._server))

    def _on_host(self, path: Path) -> Path:
        return self._root / path.relative_to("/")

    def _start(self, name: str, sandbox: Sandbox) -> Program:
        own = {
            flag: value
            for flag, value in REWRITTEN.get(name, {}).items()
            if flag not in WELL_FORMED or WELL_FORMED[flag].fullmatch(self._flag(name, flag))
        }
        if (port := self._flag(name, "secure-port")).isdecimal():
            own["secure-port"] = str(unprivileged(int(port)))
        if name == MANAGER and not any(word.startswith("--kube-api-") for word in self._words(name)):
            # At the usual rate its controllers take 5 s to get their tokens.
            own["kube-api-burst"] = "300"
        words = [word for word in self._words(name) if word.lstrip("-").partition("=")[0] not in own]
        variables = self._container(name).get("env", ())
        return sandbox.start(
            [*words, *(f"--{flag}={value}" for flag, value in own.items() if value)],
            {variable["name"]: variable["value"] for variable in variables if "value" in variable},
        )

    def _connect(self, sandbox: Sandbox) -> Copy:
        certificate, key = (str(sandbox.at(self._flag("kube-apiserver", f"etcd-{x}file"))) for x in ("cert", "key"))
        prefix = self._flag("kube-apiserver", "etcd-prefix") or "registry"
        return Copy(self._server, self._admin(), (certificate, key), prefix)

    def _admin(self) -> tuple[str, str]:
        """In a new cluster, admin.conf has no rights yet."""
        paths = (KUBERNETES / "super-admin.conf", KUBERNETES / "admin.conf")
        config = next((self._files[path] for path in paths if path in self._files), "") or read(self._on_host(paths[1]))
        parts = re.findall(r"client-(?:certificate|key)-data: (\S+)", config)
        require(len(parts) == 2, f"{paths[1]} holds no client certificate")
        (pem := self._folder / "admin.pem").write_bytes(b"\n".join(map(base64.b64decode, parts)))
        return str(pem), str(pem)

    def _spec(self, name: str) -> Mapping[str, Any]:
        spec: Mapping[str, Any] = self._manifests[name]["spec"]
        return spec

    def _container(self, name: str) -> Mapping[str, Any]:
        """A patch may put a sidecar first."""
        containers: list[Mapping[str, Any]] = self._spec(name)["containers"]
        return next((container for container in containers if container.get("name") == name), containers[0])

    def _words(self, name: str) -> list[str]:
        return [*self._container(name).get("command", ()), *self._container(name).get("args", ())]

    def _flag(self, name: str, flag: str) -> str:
        return next((word.partition("=")[2] for word in self._words(name)[::-1] if word.startswith(f"--{flag}=")), "")


def pointed_at(kubeconfig: str, server: str) -> str:
    """The cluster's endpoint leads nowhere in the sandbox."""
    return re.sub(r"(?m)^( *)server: .*", rf"\1server: {server}\n\1tls-server-name: kubernetes", kubeconfig)
