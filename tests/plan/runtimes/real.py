"""Holds the planned files against `containerd config dump`. No daemon is started.

To record anew: python -m tests.plan.runtimes.real BINARY...
"""

import hashlib
import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from bootstrap.core.versions import Version
from bootstrap.plan.runtimes.containerd import effective_settings
from tests.plan.runtimes.cases import WANTS, applied, cases_for, files_of

RECORDED = Path(__file__).with_name("dumps.jsonl")


def check_against(binary: Path, tmp_path: Path) -> None:
    for row in observe(binary, tmp_path):
        check(row)


def observe(binary, tmp_path):
    """What the binary makes of each case, as it is and after each set of wants."""
    version = Version.search(_run(binary, "--version"))
    for number, case in enumerate(cases_for(version)):
        folder = tmp_path / f"{version}-{number}"
        for wants in (None, *WANTS):
            files = planned(version, case, wants, folder)
            facts = dump(binary, version, files, folder)
            yield {"version": str(version), "case": case, "wants": wants, "input": digest(version, case, wants)} | facts


def planned(version, case, wants, folder="/etc/containerd"):
    files = files_of(case, folder)
    return applied(version, files, WANTS[wants], f"{folder}/config.toml") if wants else files


def digest(version, case, wants):
    return hashlib.sha256(json.dumps(planned(version, case, wants), sort_keys=True).encode()).hexdigest()[:12]


def dump(binary, version, files, folder):
    for path in map(Path, files):
        if path.is_relative_to(folder):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[str(path)].encode())
    config = tomllib.loads(_run(binary, "--config", folder / "config.toml", "config", "dump"))
    plugins = config["plugins"]
    facts = {
        "cri_enabled": not any("cri" in name.split(".") for name in config["disabled_plugins"]),
        "root": config["root"],
        "socket": plugins.get("io.containerd.server.v1.grpc", config.get("grpc"))["address"],
    }
    if not facts["cri_enabled"]:
        return facts
    if version.major == 1:
        runtime = images = plugins["io.containerd.grpc.v1.cri"]
        pause, snapshotter = runtime["sandbox_image"], runtime["containerd"]["snapshotter"]
    else:
        runtime, images = plugins["io.containerd.cri.v1.runtime"], plugins["io.containerd.cri.v1.images"]
        pause, snapshotter = images["pinned_images"]["sandbox"], images["snapshotter"]
    default = runtime["containerd"]["runtimes"].get(runtime["containerd"]["default_runtime_name"], {})
    cni, registry = runtime["cni"], images["registry"]
    return facts | {
        "systemd_cgroup": default.get("options", {}).get("SystemdCgroup", False),
        "pause_image": pause,
        "cni_bin_dirs": [cni["bin_dir"]] if cni["bin_dir"] else cni["bin_dirs"],
        "cni_conf_dir": cni["conf_dir"],
        "snapshotter": snapshotter,
        "shim": default.get("runtime_type"),
        "legacy_cgroup": runtime.get("systemd_cgroup", False),
        "restrict_oom": runtime["restrict_oom_score_adj"],
        "config_path": registry["config_path"],
        "endpoints": registry.get("mirrors", {}).get("registry.k8s.io", {}).get("endpoint"),
        "password": registry.get("configs", {}).get("mirror.test:5000", {}).get("auth", {}).get("password"),
    }


def check(row):
    version = Version.parse(row["version"])
    check_prediction(version, planned(version, row["case"], row["wants"]), row)
    if row["wants"]:
        check_outcome(WANTS[row["wants"]], row)


def check_prediction(version, files, facts):
    for name, value in vars(effective_settings(version, "/etc/containerd/config.toml", files)).items():
        if name in facts and value not in (None, ()):
            assert facts[name] == (list(value) if isinstance(value, tuple) else value), (name, value, facts)


def check_outcome(wanted, facts):
    assert facts["cri_enabled"], facts
    assert facts["systemd_cgroup"] is wanted.systemd_cgroup, facts
    assert facts["pause_image"] == wanted.pause_image, facts
    assert wanted.cni_bin_dir in facts["cni_bin_dirs"], facts
    assert facts["cni_conf_dir"] == wanted.cni_conf_dir, facts
    assert facts["shim"] == "io.containerd.runc.v2", facts
    assert not facts["legacy_cgroup"], facts
    assert not (facts["endpoints"] and facts["config_path"]), facts
    if wanted.mirrors:
        assert (facts["restrict_oom"], facts["snapshotter"]) == (True, "native"), facts
        assert facts["password"] == wanted.credentials["mirror.test:5000"][1], facts
        if facts["endpoints"]:
            assert facts["endpoints"] == ["https://mirror.test:5000/v2/k8s", "https://theirs.test"], facts
        else:
            assert facts["config_path"] and ":" not in facts["config_path"], facts


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for binary in sys.argv[1:] for row in observe(binary, Path(scratch))]
    RECORDED.write_text("".join(json.dumps(row) + "\n" for row in rows))
