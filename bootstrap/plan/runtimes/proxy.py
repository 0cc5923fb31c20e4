"""Proxy variables for a runtime's service alone, so that none reaches kubeadm or a static pod."""

import re
from collections.abc import Sequence

from bootstrap.config.cluster import Proxy
from bootstrap.plan.runtimes.wanted import RuntimeFile, file_with

_ALWAYS_DIRECT = ("localhost", "127.0.0.1", "::1", ".svc")


def proxy_dropin(unit: str, proxy: Proxy, direct: Sequence[str]) -> RuntimeFile | None:
    """None without a proxy. `direct` holds the names, addresses and ranges that are reached without it."""
    urls = {name: url for name, url in (("HTTP_PROXY", proxy.http), ("HTTPS_PROXY", proxy.https)) if url}
    if not urls:
        return None
    variables = urls | {"NO_PROXY": ",".join(dict.fromkeys((*_ALWAYS_DIRECT, *direct, *proxy.no_proxy)))}
    lines = [f'Environment="{name}={_escaped(value)}"' for name, value in variables.items()]
    return file_with(
        f"/etc/systemd/system/{unit.removesuffix('.service')}.service.d/kubewright-proxy.conf",
        "\n".join(["# Written by Kubewright.", "[Service]", *lines, ""]),
        # A user name alone may be a token.
        secret=any("@" in url for url in urls.values()),
    )


def _escaped(value: str) -> str:
    quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", quoted)
