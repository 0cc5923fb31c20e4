"""After an upgrade or a restore, the config file names the version that the cluster runs."""

from collections.abc import Iterator

from bootstrap.config.edit import with_version
from bootstrap.config.spec import Spec
from bootstrap.core.findings import Blocked, Finding, info, warning
from bootstrap.core.versions import Version


def pin_version(spec: Spec, version: Version) -> Iterator[Finding]:
    if spec.version == version:
        return
    place = spec.at("ClusterConfiguration", "kubernetesVersion")
    try:
        # Root could write it all the same.
        if not spec.path.stat().st_mode & 0o222:
            raise PermissionError("it is read-only")
        spec.path.write_bytes(with_version(spec.path.read_bytes(), version))
    except (OSError, Blocked) as error:
        message = f"the file still names the old version: {error}"
        yield warning("config-not-updated", message, f"write kubernetesVersion: {version.tag}", **place)
    else:
        yield info("config-updated", f"kubernetesVersion is now {version.tag}", **place)
