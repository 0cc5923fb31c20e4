"""After a run, the config file says what the cluster is: its version, and its hosts."""

from collections.abc import Callable, Iterator

from bootstrap.config.edit import with_version, without_host
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding, info, warning
from bootstrap.plan.steps import Plan


def update_file(spec: Spec, plan: Plan) -> Iterator[Finding]:
    if (version := plan.pins) and spec.version != version:
        edit = f"write kubernetesVersion: {version.tag}"
        place = spec.at("ClusterConfiguration", "kubernetesVersion")
        yield _edited(spec, lambda old: with_version(old, version), f"it now says {version.tag}", edit, place["line"])
    if address := plan.drops:
        edit = f"take {address} out of the file, or the next apply joins it again"
        yield _edited(spec, lambda old: without_host(old, address), f"it no longer lists {address}", edit, None)


def _edited(spec: Spec, change: Callable[[bytes], bytes], done: str, edit: str, line: int | None) -> Finding:
    """The file is edited in place, with every other byte kept. Where it cannot be, the edit is printed."""
    try:
        # Root could write it all the same.
        if not spec.path.stat().st_mode & 0o222:
            raise PermissionError("it is read-only")
        content = change(spec.path.read_bytes())
        # Not emptied first: on a full disk that would lose the file.
        with spec.path.open("r+b") as file:
            file.write(content)
            file.truncate()
    except (OSError, ValueError, Blocked) as error:
        return warning("config-not-updated", f"the file is as it was: {error}", edit, file=str(spec.path), line=line)
    return info("config-updated", done, file=str(spec.path), line=line)
