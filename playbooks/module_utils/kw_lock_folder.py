"""A folder that goes when the host's lock does, whatever becomes of the run."""

from __future__ import annotations

from pathlib import Path

from .kw_host import LOCK, attempt, change, lock_holder, read, require, run


def discard(folder: Path, keeper: str) -> None:
    attempt("systemctl", "stop", keeper)
    run("rm", "-rf", "--one-file-system", folder)


def make(folder: Path, keeper: str, user: str) -> None:
    """The unit `keeper` comes first, so that the folder is at no moment without it. The unit `user` runs in it."""
    require(lock_holder(), "this host's lock is not held")
    watch = ("tail", f"--pid={read(LOCK).split()[0]}", "--follow", "/dev/null")
    # When the lock goes, systemd does not wait for `user`, which may still be writing.
    script = f"systemctl kill --signal=KILL {user}; until rm -rf --one-file-system {folder}; do sleep 1; done"
    removal = f"--property=ExecStopPost=/bin/sh -c '{script}'"
    change("systemd-run", f"--unit={keeper}", f"--description=Kubewright's {folder}", "--collect", removal, *watch)
    folder.mkdir(mode=0o700)
    folder.chmod(0o711)
