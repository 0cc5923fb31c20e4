"""A root folder in which a rehearsed program sees copies, and nothing of the host.

It has no /proc, /sys, device or socket of the host's, and its program has no privilege. So even a kubelet can change
nothing outside.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path, PurePosixPath
from typing import IO, Any, Mapping, Sequence

from .kw_host import PATH, read, require

# In the range that neither distributions nor systemd hand out, so that no other process can look into a sandbox.
USER = 60999
KEEPER, SANDBOX = "kubewright-rehearsal.service", "kubewright-rehearsal-sandbox.service"
"""One unit owns the rehearsal's folder for as long as the lock is held; the other runs in it."""
KEPT_MEMORY = 256 << 20
LARGEST_FILE = 4 << 20
MOST_COPIED = 256 << 20
GLIBC = re.compile(r"ld-linux.*|lib(c|dl|m|pthread|resolv|rt)\.so\.\d")
# klog puts a value of several lines between < and >, and indents them.
FATAL = re.compile(
    r'(?m)(?:"(?:command failed|Error starting controllers|Failed to (?:listen and serve|initialize internal modules))"'
    r" err=<?|^[Ee]rror:? |^F\d{4} [^\]]*\] |^panic: "
    r'|"level":"(?:fatal|panic)",|^(?=flag provided but not defined|invalid (?:boolean )?value "))(.*(?:\n\t.*)*)'
)


class Refusal(Exception):
    """A component, and why it does not run."""


def refused(refusal: Refusal) -> dict[str, Any]:
    return {"kind": "refused", "component": refusal.args[0], "text": refusal.args[1]}


class Sandbox:
    def __init__(self, root: Path) -> None:
        self.root, self._copied = root, 0
        self.folder("/tmp")
        self.write("/etc/hosts", "127.0.0.1 localhost\n")

    def at(self, path: str | PurePosixPath, depth: int = 0) -> Path:
        """Where a path leads for the program. An image's absolute links must not lead this code out to the host."""
        require(depth < 40, f"{path}: too many links")
        resolved = PurePosixPath("/")
        for part in PurePosixPath("/", path).parts[1:]:
            resolved = resolved.parent if part == ".." else resolved / part
            if (place := self.root / resolved.relative_to("/")).is_symlink():
                resolved = PurePosixPath(
                    "/", self.at(resolved.parent / os.readlink(place), depth + 1).relative_to(self.root)
                )
        return self.root / resolved.relative_to("/")

    def folder(self, path: str | PurePosixPath) -> Path:
        self.at(path).mkdir(parents=True, exist_ok=True)
        return self.at(path)

    def write(self, path: str, text: str) -> None:
        self._vacant(path).write_text(text, "utf-8", "surrogateescape")

    def unpack(self, archive: Path, image: str) -> list[str]:
        """Gives the image's entry point."""
        with tarfile.open(archive) as outer:
            entry = next(entry for entry in json.load(_content(outer, "manifest.json")) if image in entry["RepoTags"])
            for layer in entry["Layers"]:
                with tarfile.open(fileobj=_content(outer, layer), mode="r|*") as tar:
                    for member in tar:
                        self._unpack(tar, member)
            return list(json.load(_content(outer, entry["Config"])).get("config", {}).get("Entrypoint") or ())

    def extract(self, archive: Path) -> None:
        with tarfile.open(archive) as tar:
            for member in tar:
                self._unpack(tar, member)

    def install(self, program: Path, name: str) -> None:
        """A program that comes in no image, with the host's own C library."""
        # No link: `start` would give the host's own file to the sandbox's user.
        shutil.copy(program, self._vacant(f"/usr/local/bin/{name}"))
        for pattern in ("lib/*.so*", "lib64/*.so*", "lib/*-linux-gnu/*.so*"):
            for library in Path("/").glob(pattern):
                if GLIBC.fullmatch(library.name) and library.exists():
                    shutil.copy(library, self._vacant(str(library)))

    def copy(self, source: Path, path: str | None = None) -> None:
        """What a mount of `source` would show, without sockets, logs and other large files."""
        path = path or str(source)
        if source.is_dir():
            self.folder(path)
            for child in source.iterdir():
                if child.is_symlink():
                    self._vacant(f"{path}/{child.name}").symlink_to(os.readlink(child))
                elif child.suffix != ".log" and child != Path("/etc/kubernetes/tmp"):
                    self.copy(child, f"{path}/{child.name}")
        elif source.is_file() and source.stat().st_size <= LARGEST_FILE:
            self._copied += source.stat().st_size
            require(self._copied <= MOST_COPIED, f"the mounted folders are too large to copy, at {source}")
            shutil.copy(source, self._vacant(path))

    def set_writable(self, path: str, writable: bool) -> None:
        """Stands in for a mount's `readOnly`."""
        for place in (self.at(path), *self.at(path).rglob("*")):
            if place.exists() and not place.is_symlink():
                mode = place.stat().st_mode
                place.chmod(mode | 0o200 if writable else mode & ~0o222)

    def start(self, argv: Sequence[str], environment: Mapping[str, str] | None = None) -> Program:
        for path in (self.root, *self.root.rglob("*")):
            os.lchown(path, USER, USER)
        return Program(self, argv, {"PATH": PATH, "HOME": "/tmp", **(environment or {})})

    def enter(self) -> None:
        os.chroot(self.root)
        os.chdir("/")
        os.setgroups([])
        os.setgid(USER)
        os.setuid(USER)

    def _vacant(self, path: str) -> Path:
        name = PurePosixPath("/", path)
        place = self.folder(name.parent) / name.name
        if place.is_dir() and not place.is_symlink():
            shutil.rmtree(place)
        else:
            place.unlink(missing_ok=True)
        return place

    def _unpack(self, tar: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        name = PurePosixPath("/", member.name)
        if member.isdir() or name.name in ("", ".."):
            self.folder(name)
        elif name.name.startswith(".wh."):
            if name.name[4:].strip("."):
                self._vacant(f"{name.parent}/{name.name[4:]}")
        elif member.issym():
            self._vacant(member.name).symlink_to(member.linkname)
        elif member.islnk():
            os.link(self.at(member.linkname), self._vacant(member.name))
        elif member.isfile():
            with self._vacant(member.name).open("wb") as file:
                shutil.copyfileobj(_content(tar, member), file)
                os.fchmod(file.fileno(), member.mode & 0o777)


class Program(subprocess.Popen):  # type: ignore[type-arg]
    """Killed as its `with` block ends."""

    def __init__(self, sandbox: Sandbox, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        self._log = sandbox.root.with_name(f"{sandbox.root.name}.log")
        with self._log.open("wb") as log:
            super().__init__(
                argv, env=environment, preexec_fn=sandbox.enter, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.wait()

    def ends_within(self, seconds: float) -> bool:
        try:
            self.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        return True

    def output(self) -> str:
        return read(self._log)

    def last_error(self) -> str:
        said = re.sub(r"(?m)^To see the stack trace of this error.*", "", self.output()).strip()
        fatal = FATAL.search(said)
        return quotable(fatal[1] if fatal else said.rpartition("\n")[2] or f"it ended with status {self.returncode}")


def spare_memory() -> int:
    available = int(re.findall(r"MemAvailable:\s*(\d+)", read(Path("/proc/meminfo")))[0]) << 10
    return max(0, available - KEPT_MEMORY)


def quotable(error: str) -> str:
    """A decoder's error can end with all that it was given, which may be a Secret or a file of keys."""
    error = re.sub(r"(is missing) in .*|, path: &TypeMeta.*", r"\1", " ".join(error.split()))
    error = re.sub(r'^"(.*?)"?$', r"\1", error).replace('\\"', '"')
    return re.sub(r"[A-Za-z0-9+/]{22,}={1,2}", "****", error)[:600]


def _content(tar: tarfile.TarFile, member: str | tarfile.TarInfo) -> IO[bytes]:
    content = tar.extractfile(member)
    assert content
    return content
