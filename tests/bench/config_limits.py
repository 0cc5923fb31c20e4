"""How quickly `kubewright validate` refuses files that are past its limits."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_SECONDS = 2
HEAD = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"


def _alias_bomb() -> str:
    levels = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 30)]
    return "a0: &a0 [x]\n" + "".join(levels)


def _validate(path: Path, body: str) -> tuple[float, str]:
    """The time, and the blockers' messages."""
    path.write_text(HEAD + body)
    command = [Path(sys.executable).with_name("kubewright"), "validate", "-f", path, "-o", "json"]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, timeout=60, check=False)
    seconds = time.perf_counter() - start
    findings = json.loads(done.stdout)["findings"]
    return seconds, " ".join(each["message"] for each in findings if each["severity"] == "blocker")


def measure() -> list[tuple[str, str, str, bool]]:
    files = (
        ("a 65 MB config file", "clusterName: a\n" * (65 * 2**20 // 15), "larger than"),
        ("a config file nested 100,000 deep", f"a: {'[' * 100_000}{']' * 100_000}\n", "nested"),
        ("a config file with an alias bomb", _alias_bomb(), "aliases"),
    )
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cluster.yaml")
        baseline, _ = _validate(path, "")
        for work, body, cause in files:
            seconds, said = _validate(path, body)
            measured = f"{seconds:.2f} s ({seconds / baseline:.1f} x a two-line file)"
            rows.append((f"Refuse {work}", measured, f"{TARGET_SECONDS} s", cause in said and seconds < TARGET_SECONDS))
    return rows
