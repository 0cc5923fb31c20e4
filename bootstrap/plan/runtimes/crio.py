"""Drop-ins for CRI-O, whose own files are never edited."""

import base64
import json
import posixpath
from collections.abc import Mapping
from typing import Any

import tomlkit

from bootstrap.artifacts.registries import IDENTITY_TOKEN
from bootstrap.core.findings import Blocked, blocker
from bootstrap.plan.runtimes.toml_file import Key, TomlFile, dotted
from bootstrap.plan.runtimes.wanted import CA_NAME, Mirror, RuntimeFile, Wanted, file_with

MAIN = "/etc/crio/crio.conf"
# Drop-ins are read in the order of their names, and the last wins.
DROP_IN = "/etc/crio/crio.conf.d/zz-kubewright.conf"
AUTH = "/etc/crio/kubewright-auth.json"
REGISTRIES = "/etc/containers/registries.conf.d/zz-kubewright.conf"
CERTS_DIR = "/etc/containers/certs.d"

_HEADER = "# Written by Kubewright, which replaces any change made here.\n"
_CGROUP_MANAGER: Key = ("crio", "runtime", "cgroup_manager")
_AUTH_FILE = ("crio", "image", "global_auth_file")


def crio_files(files: Mapping[str, str], wanted: Wanted) -> list[RuntimeFile]:
    """The files that must change. One of Kubewright's that is no longer needed is emptied."""
    planned = []
    if (drop_in := _drop_in(files, wanted)) != _HEADER or DROP_IN in files:
        planned.append(RuntimeFile(DROP_IN, drop_in))
    if wanted.mirrors or REGISTRIES in files:
        planned.append(RuntimeFile(REGISTRIES, _registries(wanted.mirrors)))
    if wanted.credentials or AUTH in files:
        planned.append(file_with(AUTH, _auth(wanted.credentials), secret=True, restart=False))
    if ca := wanted.ca_pem:
        planned += [RuntimeFile(f"{CERTS_DIR}/{host}/{CA_NAME}", ca, restart=False) for host in wanted.tls_hosts]
    return [file for file in planned if files.get(file.path) != file.content]


def _drop_in(files: Mapping[str, str], wanted: Wanted) -> str:
    drop_ins = sorted(path for path in files if path.startswith(posixpath.dirname(DROP_IN) + "/") and path != DROP_IN)
    theirs = [TomlFile(path, files.get(path, "")) for path in (MAIN, *drop_ins)]
    needed: dict[Key, str] = {
        ("crio", "image", "pause_image"): wanted.pause_image,
        _CGROUP_MANAGER: "systemd" if wanted.systemd_cgroup else "cgroupfs",
    }
    if wanted.credentials:
        needed[_AUTH_FILE] = AUTH
    ours = TomlFile(DROP_IN, _HEADER)
    for key, value in needed.items():
        source = next((file for file in reversed(theirs) if file.get(*key) is not None), None)
        current = source.get(*key) if source else {_CGROUP_MANAGER: "systemd"}.get(key)
        if current != value:
            if source:
                _check_overridable(source, key)
            ours.put(key, value)
    if ours.get(*_CGROUP_MANAGER) == "cgroupfs":
        # CRI-O refuses to start with cgroupfs and a systemd slice for conmon.
        ours.put(("crio", "runtime", "conmon_cgroup"), "pod")
    return ours.text


def _check_overridable(source: TomlFile, key: Key) -> None:
    if key == _AUTH_FILE and (path := source.get(*key)):
        message = f"CRI-O reads one credentials file, and already has {path}"
        fix = f"Merge {path} into Cluster.mirrors.authFile, and remove global_auth_file from {source.path}."
        raise Blocked(blocker("crio-auth-file-in-use", message, fix, file=source.path))
    if source.path > DROP_IN:
        message = f"{dotted(key)} must change, and this file is read after {DROP_IN}"
        fix = f"Remove {key[-1]} from {source.path}, or give the file a name that sorts earlier."
        raise Blocked(blocker("crio-drop-in-overridden", message, fix, file=source.path))


def _registries(mirrors: Mapping[str, str]) -> str:
    entries: list[dict[str, Any]] = []
    for registry, url in sorted(mirrors.items()):
        mirror = Mirror.parse(url)
        if mirror.root and not mirror.root.startswith("/v2/"):
            message = f"CRI-O asks a mirror for /v2/ first, so it cannot reach {mirror.endpoint}"
            fix = f"Give {registry} a URL of the form https://HOST/FOLDER in Cluster.mirrors.registries."
            raise Blocked(blocker("crio-mirror-path", message, fix, file=REGISTRIES))
        location = {"location": mirror.host + mirror.root.removeprefix("/v2"), "insecure": not mirror.tls}
        entries.append({"prefix": registry, "location": registry, "mirror": [location]})
    return _HEADER + (tomlkit.dumps({"registry": entries}) if entries else "")


def _auth(credentials: Mapping[str, tuple[str, str]]) -> str:
    auths = {}
    for host, (user, password) in credentials.items():
        auths[host] = {"auth": base64.b64encode(f"{user}:{password}".encode()).decode()}
        if user == IDENTITY_TOKEN:
            auths[host]["identitytoken"] = password
    return json.dumps({"auths": auths}, indent=2, sort_keys=True) + "\n"
