"""What a run shows to others: every command line on the machine, and the packets that the site sends."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.lab import site
from tests.lab.home import sh

# Nodes have the addresses from .11 up. Name look-ups go to the site's own, and so count.
COUNTERS = f"""
table inet watch {{
    chain sent {{
        type filter hook output priority 0
        ip daddr != 10.77.0.11-10.77.0.250 counter comment "stray"
        ip daddr 10.77.0.11-10.77.0.250 counter comment "hosts"
    }}
    chain received {{
        type filter hook input priority 0
        ip daddr {site.ADDRESS} tcp flags & (syn | ack) == syn counter comment "served"
    }}
}}
"""


@contextmanager
def watching(path):
    """Writes `commands` and `packets` to a JSON file. The nodes' processes are among this machine's."""
    commands, done = set(), threading.Event()

    def sample():
        while not done.wait(0.1):
            for file in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    commands.add(file.read_bytes().decode(errors="replace"))

    nft = ("ip", "netns", "exec", site.NAMESPACE, "nft")
    sh(*nft, "--file", "-", input=COUNTERS)
    # With no route, a packet for the world would fail before it was counted. This one leads to nobody.
    site.ip("route", "add", "default", "via", "10.77.0.254")
    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield
    finally:
        done.set()
        sampler.join()
        counted = re.findall(r'packets (\d+) .* comment "(\w+)"', sh(*nft, "list", "table", "inet", "watch"))
        sh(*nft, "delete", "table", "inet", "watch")
        site.ip("route", "delete", "default")
    path.write_text(json.dumps({"commands": sorted(commands), "packets": {name: int(n) for n, name in counted}}))
