"""Where the lab keeps things, outside the checkout, and how it runs commands."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

HOME = Path(os.environ.get("KUBEWRIGHT_LAB_HOME", "/var/cache/kubewright-lab"))
PARTS = HOME / "parts"
MIRROR = HOME / "mirror"
REGISTRY = HOME / "registry"
BUNDLES = HOME / "bundles"
LIVE = HOME / "live"
"""All that belongs to the running lab. `down` deletes it."""


def sh(*argv, check=True, **options):
    done = subprocess.run([str(word) for word in argv], capture_output=True, text=True, **options)
    if check and done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def note(text):
    print(f"lab: {text}", file=sys.stderr, flush=True)


def write(path, content, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(mode)


@contextmanager
def building(folder):
    """A folder that appears only when it is complete."""
    note(f"making {folder.name}")
    partial = folder.with_name(folder.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    yield partial
    partial.rename(folder)


def unavailable():
    """Why no lab can run here, or None."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "the lab needs root on Linux"
    if subprocess.run(["unshare", "--net", "--mount", "--pid", "--fork", "true"], capture_output=True).returncode:
        return "the lab needs network, mount and pid namespaces"
    return None
