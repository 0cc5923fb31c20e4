"""What code that runs on a host has in common. Python 3.8 and its standard library are all that it may use."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterable, Iterator, Sequence, TypeVar

T = TypeVar("T")

HOME = Path("/var/lib/kubewright")
BACKUP = HOME / "backup.tar"
COMMAND_DONE = HOME / "command.done"
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
RUN = Path("/run/kubewright")
HOSTS = Path("/etc/hosts")
HOSTS_MARK = "# kubewright"
LOCK = Path("/run/kubewright.lock")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin"
# No proxy variable: kubeadm would copy it into the static pods.
ENVIRONMENT = {"PATH": PATH, "LC_ALL": "C", "HOME": "/root"}

log: list[str] = []
"""What a module did, for the run record."""


class Failure(Exception):
    """A cause, in words for the operator."""


def attempt(*argv: object, stdin: str = "", timeout: float = 120) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in argv]
    try:
        return subprocess.run(
            words,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            env=ENVIRONMENT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(words, 127, "", str(error))


def run(*argv: object, stdin: str = "", timeout: float = 120) -> str:
    done = attempt(*argv, stdin=stdin, timeout=timeout)
    if done.returncode:
        raise Failure(f"{Path(done.args[0]).name}: {(done.stderr or done.stdout).strip()[-4000:]}")
    return done.stdout


def change(*argv: object, stdin: str = "", timeout: float = 300) -> None:
    """`run`, for a command that belongs in the log."""
    log.append("$ " + " ".join(map(str, argv)))
    log.extend(run(*argv, stdin=stdin, timeout=timeout).splitlines())


def which(name: str) -> str | None:
    return shutil.which(name, path=PATH)


def until(condition: Callable[[], T], seconds: float, pause: float = 0.3) -> T:
    """Repeat `condition` while it raises. At the deadline, its last complaint is the cause."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return condition()
        except (Failure, OSError) as complaint:
            if time.monotonic() > deadline:
                failure = complaint if isinstance(complaint, Failure) else Failure()
                failure.args = (f"{complaint} (waited {seconds:.0f} s)",)
                raise failure from None
        time.sleep(pause)


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


def write(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    """Replace a file in one move. The dot keeps the kubelet from reading the half-written one."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.kubewright")
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode("utf-8", "surrogateescape"))
        file.flush()
        os.fsync(file.fileno())
    partial.chmod(mode)
    partial.replace(path)


def read(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape")


@contextmanager
def private_file(content: str) -> Iterator[str]:
    """For what may hold a secret: in memory, and readable by root alone."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir="/run", prefix="kubewright-") as file:
        file.write(content)
        file.flush()
        yield file.name


def hosts_template(hosts: str) -> str | None:
    """The file from which cloud-init writes this /etc/hosts anew at every boot. Its opening comment names it."""
    return next(iter(re.findall(r"(?m)^#.*(/etc/cloud/templates/hosts\.\w+\.tmpl)", hosts)), None)


def set_hosts_line(line: str | None) -> None:
    """It comes first, so that it wins over any other line with the same name."""
    template = hosts_template(read(HOSTS))
    for path in [Path(template), HOSTS] if template and Path(template).exists() else [HOSTS]:
        before = read(path)
        lines = [other for other in before.splitlines(keepends=True) if not other.rstrip().endswith(HOSTS_MARK)]
        # A template's first line names its language.
        start = int(before.startswith("## template"))
        lines[start:start] = [f"{line} {HOSTS_MARK}\n"] * bool(line)
        if "".join(lines) != before:
            write(path, "".join(lines))
            relabel([str(path)])
            log.append(f"{path}: {line or 'line removed'}")


def relabel(paths: Iterable[str]) -> None:
    """A file that was moved into place has the wrong SELinux label."""
    if (listed := list(paths)) and which("restorecon"):
        attempt("restorecon", "-R", *listed)


def flush(path: Path) -> None:
    """Before a file gets its name, so that a power cut cannot leave it empty."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def place(source: Path, path: Path) -> None:
    """Put a program in place in one move, even while the old one runs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.kubewright")
    shutil.copyfile(source, partial)
    partial.chmod(0o755)
    flush(partial)
    partial.replace(path)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        # Not shutil.rmtree, which would descend into a volume that is still mounted.
        run("rm", "-rf", "--one-file-system", path)
    else:
        path.unlink(missing_ok=True)


def spare_disk(folder: Path) -> int:
    """The bytes that can be written there. The kubelet evicts pods when less than 15% of its disks is free."""
    usage, kubelets = shutil.disk_usage(folder), map(Path, ("/var/lib", "/var/lib/kubelet", "/var/lib/containerd"))
    watched = any(path.exists() and path.stat().st_dev == folder.stat().st_dev for path in kubelets)
    return max(0, int(usage.free - usage.total * 0.15 * watched))


def unit(name: str, properties: Sequence[str] = ("ActiveState", "SubState", "Result")) -> dict[str, str]:
    shown = run("systemctl", "show", name, *(f"--property={key}" for key in properties))
    return dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)


def listening_ports(pid: str) -> set[int]:
    """Of TCP, for this process alone."""
    sockets = {os.path.realpath(link).rpartition("/")[2] for link in Path("/proc", pid, "fd").iterdir()}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in read(table).splitlines()[1:]]
    return {int(row[1][-4:], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def lock_holder() -> str | None:
    """Who holds this host's lock. The file's first word is the pid of the process that holds it for them."""
    try:
        pid, _, holder = read(LOCK).partition(" ")
        return holder if pid and any(fd.resolve() == LOCK for fd in Path("/proc", pid, "fd").iterdir()) else None
    except FileNotFoundError:
        return None
