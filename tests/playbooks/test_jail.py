import io
import json
import os
import shutil
import socket
import tarfile
from pathlib import Path

import pytest

from playbooks.module_utils import kw_rehearsal
from playbooks.module_utils.kw_jail import USER, Jail, quotable
from tests.lab.images import tarred

needs_root = pytest.mark.skipif(os.geteuid() != 0 or not Path("/proc/self/ns").exists(), reason="needs root on Linux")


@pytest.fixture
def jail(tmp_path):
    return Jail(tmp_path / "jail")


def unpack(jail, *layers):
    names = [f"layer{number}" for number in range(len(layers))]
    listing = json.dumps([{"RepoTags": ["other"], "Layers": []}, {"RepoTags": ["image"], "Layers": names}]).encode()
    archive = jail.root.with_name("images.tar")
    archive.write_bytes(tarred({"manifest.json": listing, **dict(zip(names, layers, strict=True))}))
    jail.unpack(archive, "image")


def test_later_layers_replace_remove_and_link(jail):
    linking = io.BytesIO()
    with tarfile.open(fileobj=linking, mode="w:gz") as tar:
        link = tarfile.TarInfo("bin/etcd")
        link.type, link.linkname = tarfile.LNKTYPE, "bin/a"
        tar.addfile(link)
    unpack(jail, tarred({"bin/a": b"1", "bin/b": b"1"}), tarred({"bin/a": b"2", "bin/.wh.b": b""}), linking.getvalue())
    assert {each.name: each.read_text() for each in jail.at("/bin").iterdir()} == {"a": "2", "etcd": "2"}


def test_an_images_absolute_link_leads_into_the_jail(jail, tmp_path):
    outside = tmp_path / "run"
    outside.mkdir()
    unpack(jail, tarred({"var/run": str(outside)}))
    jail.write("/var/run/file", "x")
    assert not list(outside.iterdir()) and (jail.root / outside.relative_to("/") / "file").exists()


def test_a_mounted_folder_is_copied_without_its_sockets_and_logs(jail, tmp_path, monkeypatch):
    (mounted := tmp_path / "mounted").mkdir()
    for name in ("policy.yaml", "audit.log"):
        (mounted / name).write_text("x")
    monkeypatch.chdir(mounted)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("kms.sock")
        jail.copy(mounted, "/etc/audit")
    assert [each.name for each in jail.at("/etc/audit").iterdir()] == ["policy.yaml"]


def test_what_a_decoder_quotes_is_not_repeated():
    assert quotable("Object 'Kind' is missing in 'keys:\n\t- secret: hunter2'") == "Object 'Kind' is missing"
    assert "c2Vj" not in quotable("bad key c2VjcmV0IGlzIHNlY3VyZQ==")


@pytest.fixture
def shell(tmp_path):
    """A program that needs the C library, as the kubelet does."""
    if not shutil.which("dash"):
        pytest.skip("needs dash")
    return Path(shutil.copy(shutil.which("dash"), tmp_path / "shell"))


@needs_root
def test_a_program_is_no_root_and_sees_nothing_of_the_host(jail, shell):
    jail.install(shell, "sh")
    with jail.start(["sh", "-c", "echo /* > /tmp/seen"]) as program:
        assert program.wait() == 0, program.output()
    assert set(jail.at("/tmp/seen").read_text().split()) <= {"/etc", "/lib", "/lib64", "/tmp", "/usr"}
    assert jail.at("/tmp/seen").stat().st_uid == USER


VERSION = 'I1225 server.go:530] "Kubelet version" kubeletVersion="v1.34.3"\n'
FAILED = 'E1225 run.go:72] "command failed" err='


@needs_root
@pytest.mark.parametrize(
    ("log", "cgroup_v2", "kind"),
    [
        (f'{VERSION}{FAILED}"validate service connection: dial unix /run/containerd/containerd.sock"', False, "note"),
        (f'{VERSION}{FAILED}"unable to load client CA file /etc/ca.crt"', False, "refused"),
        (f'{FAILED}"failed to parse kubelet flag: unknown flag: --docker-endpoint"', False, "refused"),
        (f'{FAILED}"invalid configuration: not to run on a host using cgroup v1"', False, "refused"),
        (f'{FAILED}"invalid configuration: not to run on a host using cgroup v1"', True, "unchecked"),
    ],
)
def test_a_kubelet_is_judged_by_how_far_it_gets(tmp_path, shell, log, cgroup_v2, kind):
    """The logs are written, not recorded; a shell prints them in the kubelet's place."""
    order = {"program": shell, "flags": ["-c", 'echo "$0"; exit 1', log], "reads": [], "files": {}}
    (report,) = kw_rehearsal._kubelet(tmp_path, order | {"cgroup_v2": cgroup_v2})
    assert report["kind"] == kind and report["text"].endswith(log.rpartition("err=")[2].strip('"'))


@needs_root
def test_nothing_is_started_on_the_hosts_own_network(tmp_path):
    order = {"host_network": kw_rehearsal.network_namespace(), "kubelets": [{}], "control_planes": []}
    (tmp_path / kw_rehearsal.ORDER).write_text(json.dumps(order))
    kw_rehearsal.main(tmp_path)
    (report,) = json.loads((tmp_path / kw_rehearsal.REPORTS).read_text())
    assert report["kind"] == "incomplete" and "no network of its own" in report["text"]
