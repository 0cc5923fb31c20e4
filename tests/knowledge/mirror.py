"""Lays a copy of upstream's data out as its sites serve it."""

import re
import shutil
from pathlib import Path

import pytest

UPSTREAM = Path(__file__).parents[3] / "shared" / "upstream"
needs_upstream = pytest.mark.skipif(not UPSTREAM.is_dir(), reason="needs a copy of upstream's data")

# A row of SOURCES.md's table of unchanged files. One with a note that doubts its URL is left out.
_COPIED = re.compile(
    r"^\| (\S+) \|.*\| https://(raw\.githubusercontent\.com/\S+) \|(?! unmerged)[^|]*\|$", re.MULTILINE
)


def lay_out(upstream: Path, root: Path) -> None:
    """Copy each file to `root/<host name>/<path>`."""
    places = {url: upstream / name for name, url in _COPIED.findall((upstream / "SOURCES.md").read_text())}
    for later in sorted(upstream.glob("releases/*/*.yaml")):
        places[f"raw.githubusercontent.com/kubernetes/website/main/data/releases/{later.name}"] = later
    for url, file in places.items():
        (root / url).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, root / url)
