"""How a host stands with the files, kernel parameters, modules and packages that the config gives it."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path
from typing import Any, Iterator, Sequence

from playbooks.module_utils import kw_state
from playbooks.module_utils.kw_host import attempt, spare_disk, which

from . import arp


def main(
    paths: dict[str, bool],
    sysctls: list[str],
    modules: list[str],
    packages: list[str],
    backup: Sequence[str] = (),
    virtual_ip: Sequence[str] = (),
) -> dict[str, Any]:
    """`paths` says of each whether it is a secret, whose text stays on the host.

    `backup` is a schedule and a folder, and `virtual_ip` an address and an interface.
    """
    listed = {path: entry for path, entry in kw_state.load()["files"].items() if entry.get("listed")}
    refusals = dict(_backup_refusals(*backup)) if backup else {}
    if virtual_ip and (mac := arp.owner(*virtual_ip)):
        refusals["virtualIP"] = mac
    files = {}
    for path in {*paths, *listed}:
        nearest = next(above for above in (Path(path), *Path(path).parents) if above.exists())
        if nearest.is_dir() == (nearest == Path(path)) or not os.access(nearest, os.W_OK):
            refusals[path] = f"{nearest} is read-only, or is no {'file' if nearest == Path(path) else 'folder'}"
        elif nearest == Path(path):
            files[path] = _file(nearest, paths.get(path, True) or listed.get(path, {}).get("secret", False))
    return {
        "files": files,
        "listed": sorted(listed),
        "sysctls": {key: _sysctl(key, refusals) for key in sysctls},
        "unloaded": [name for name in modules if not _is_loaded(name, refusals)],
        "lacks_packages": bool(packages) and _lacks(packages, refusals),
        "refusals": refusals,
    }


def _backup_refusals(schedule: str, folder: str) -> Iterator[tuple[str, str]]:
    done = attempt("systemd-analyze", "calendar", schedule)
    if done.returncode or "Next elapse: never" in done.stdout:
        yield "backup.schedule", " ".join((done.stderr or "that time never comes").split())[:400]
    nearest = next(above for above in (Path(folder), *Path(folder).parents) if above.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield "backup.folder", f"{nearest} is read-only, or is no folder"
        return
    database = Path("/var/lib/etcd/member/snap/db")
    size = max(database.stat().st_size if database.exists() else 0, 16 << 20)
    # A backup is put together under /var/lib, beside its snapshot.
    for place, needed in ((nearest, size), (Path("/var/lib"), 2 * size)):
        if (spare := spare_disk(place)) < needed:
            yield "backup.folder", f"a backup needs {needed >> 20} MiB in {place}, and {spare >> 20} MiB can be spared"


def _file(path: Path, secret: bool) -> tuple[str, int, str | None]:
    content, mode = path.read_bytes(), path.stat().st_mode & 0o777
    shown = not secret and mode & 0o004 and len(content) <= 1 << 20
    return hashlib.sha256(content).hexdigest(), mode, content.decode(errors="replace") if shown else None


def _sysctl(key: str, refusals: dict[str, str]) -> str | None:
    path = Path("/proc/sys", key.translate(str.maketrans("./", "/.")))
    try:
        value = " ".join(path.read_text().split())
    except OSError as error:
        refusals[key] = f"{path}: {error.strerror}"
        return None
    if not os.access(path, os.W_OK):
        refusals[key] = f"{path} is read-only"
    return value


def _is_loaded(name: str, refusals: dict[str, str]) -> bool:
    """modprobe has nothing to do for one that is built in."""
    if Path("/sys/module", name.replace("-", "_")).exists():
        return True
    done = attempt("modprobe", "--dry-run", "--verbose", name)
    if done.returncode or re.search(r"(?m)^install \S*/(true|false)\b", done.stdout):
        refusals[name] = (done.stderr or f"modprobe.d turns it off: {done.stdout}").strip()[:400]
    return bool(done.returncode or done.stdout.strip())


def _lacks(packages: list[str], refusals: dict[str, str]) -> bool:
    if which("apt-get"):
        no_writes = ("-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=", "-oDir::Log::Planner=/dev/null")
        options = ("--simulate", "--yes", "--no-remove", "--no-upgrade", "--no-install-recommends", *no_writes)
        done = attempt("apt-get", "install", *options, *packages, timeout=100)
        if not done.returncode:
            return bool(re.search(r"(?m)^Inst ", done.stdout))
    else:
        if not attempt("rpm", "--query", "--whatprovides", *packages).returncode:
            return False
        done = attempt("dnf", "install", "--assumeno", *packages, timeout=100)
        if not done.returncode or "Operation aborted" in done.stdout + done.stderr:
            return bool(done.returncode)
    refusals[""] = " ".join((done.stdout.partition("unmet dependencies:")[2] or done.stderr).split())[:1000]
    return True
