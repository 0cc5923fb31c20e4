import io
import json
import os
import shutil
import socket
import tarfile
from contextlib import chdir
from pathlib import Path

import pytest

from playbooks.module_utils import kw_rehearsal
from playbooks.module_utils.kw_contract import encode
from playbooks.module_utils.kw_cri import Cri
from playbooks.module_utils.kw_grpc import call
from playbooks.module_utils.kw_inputs import Rehearse, RehearsedKubelet
from playbooks.module_utils.kw_rehearsal_machine import unready_runtime
from playbooks.module_utils.kw_rehearsal_network import network_namespace
from playbooks.module_utils.kw_rehearsal_node import try_kubelet
from playbooks.module_utils.kw_sandbox import USER, Sandbox, quotable
from tests.lab.images import tarred

needs_root = pytest.mark.skipif(os.geteuid() != 0 or not Path("/proc/self/ns").exists(), reason="needs root on Linux")


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path / "sandbox")


def unpack(sandbox, *layers):
    names = [f"layer{number}" for number in range(len(layers))]
    listing = [{"RepoTags": ["other"], "Layers": []}, {"RepoTags": ["image"], "Layers": names, "Config": "config"}]
    about = {"manifest.json": json.dumps(listing).encode(), "config": b'{"config": {"Entrypoint": ["/start"]}}'}
    archive = sandbox.root.with_name("images.tar")
    archive.write_bytes(tarred({**about, **dict(zip(names, layers, strict=True))}))
    assert sandbox.unpack(archive, "image") == ["/start"]


def test_later_layers_replace_remove_and_link(sandbox):
    linking = io.BytesIO()
    with tarfile.open(fileobj=linking, mode="w:gz") as tar:
        link = tarfile.TarInfo("bin/etcd")
        link.type, link.linkname = tarfile.LNKTYPE, "bin/a"
        tar.addfile(link)
    unpack(
        sandbox, tarred({"bin/a": b"1", "bin/b": b"1"}), tarred({"bin/a": b"2", "bin/.wh.b": b""}), linking.getvalue()
    )
    assert {path.name: path.read_text() for path in sandbox.at("/bin").iterdir()} == {"a": "2", "etcd": "2"}


def test_an_images_absolute_link_leads_into_the_sandbox(sandbox, tmp_path):
    outside = tmp_path / "run"
    outside.mkdir()
    unpack(sandbox, tarred({"var/run": str(outside)}))
    sandbox.write("/var/run/file", "x")
    assert not list(outside.iterdir()) and (sandbox.root / outside.relative_to("/") / "file").exists()


def test_a_mounted_folder_is_copied_without_its_sockets_and_logs(sandbox, tmp_path, monkeypatch):
    (mounted := tmp_path / "mounted").mkdir()
    for name in ("policy.yaml", "audit.log"):
        (mounted / name).write_text("x")
    monkeypatch.chdir(mounted)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("kms.sock")
        sandbox.copy(mounted, "/etc/audit")
    assert [path.name for path in sandbox.at("/etc/audit").iterdir()] == ["policy.yaml"]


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
def test_a_program_is_no_root_and_sees_nothing_of_the_host(sandbox, shell):
    sandbox.install(shell, "sh")
    with sandbox.start(["sh", "-c", "echo /* > /tmp/seen"]) as program:
        assert program.wait() == 0, program.output()
    assert set(sandbox.at("/tmp/seen").read_text().split()) <= {"/etc", "/lib", "/lib64", "/tmp", "/usr"}
    assert sandbox.at("/tmp/seen").stat().st_uid == USER


VERSION = 'I1225 server.go:530] "Kubelet version" kubeletVersion="v1.34.3"\n'
STARTS = "echo Started kubelet; while :; do :; done"
FAILED = 'E1225 run.go:72] "command failed" err='


@needs_root
@pytest.mark.parametrize(
    ("log", "plain", "cgroup_v2", "kind"),
    [
        (f'{VERSION}{FAILED}"validate service connection: dial unix /run/other.sock"', STARTS, False, "unchecked"),
        (f'{VERSION}{FAILED}"invalid sync frequency -5000000000"', STARTS, False, "refused"),
        (f'{VERSION}{FAILED}"unable to load client CA file /ca.crt"', "echo dial unix docker.sock", False, "refused"),
        (f'{VERSION}{FAILED}"something that a later release needs"', 'echo "$log"', False, "unchecked"),
        (f'{FAILED}"failed to parse kubelet flag: unknown flag: --docker-endpoint"', STARTS, False, "refused"),
        (f'{FAILED}"invalid configuration: not to run on a host using cgroup v1"', STARTS, False, "refused"),
        (f'{FAILED}"invalid configuration: not to run on a host using cgroup v1"', STARTS, True, "unchecked"),
    ],
)
def test_a_kubelet_is_judged_by_how_far_it_gets_with_and_without_its_settings(tmp_path, log, plain, cgroup_v2, kind):
    """The logs are written, not recorded; a script prints them in the kubelet's place."""
    if not shutil.which("dash"):
        pytest.skip("needs dash")
    script = (
        f"""#!/usr/local/bin/sh\nlog='{log}'\nif [ "$1" = --setting ]; then echo "$log"; else {plain}; fi; exit 1"""
    )
    (program := tmp_path / "script").write_text(script)
    program.chmod(0o755)
    Sandbox(tmp_path / "kubelet").install(Path(shutil.which("dash")), "sh")
    (report,) = try_kubelet(tmp_path, RehearsedKubelet("1.34.3", str(program), ["--setting"], {}, [], cgroup_v2))
    assert report["kind"] == kind and report["text"].endswith(log.rpartition("err=")[2].strip('"'))


def test_the_sandboxs_runtime_gives_its_version_and_holds_nothing(sandbox):
    with unready_runtime(sandbox, "unix:///cri"), chdir(sandbox.root):
        assert call("cri", "/runtime.v1.RuntimeService/Version", {1: "0.1.0"}, 5).text(1) == "0.1.0"
        assert Cri("cri").containers() == []


@needs_root
def test_nothing_is_started_on_the_hosts_own_network(tmp_path):
    task = Rehearse(str(tmp_path), [RehearsedKubelet("1.34.3", "absent", [], {}, [], False)], [], 0, 0)
    (tmp_path / kw_rehearsal.TASK).write_text(json.dumps([network_namespace(), encode(task)]))
    kw_rehearsal.main(tmp_path)
    (report,) = json.loads((tmp_path / kw_rehearsal.REPORTS).read_text())
    assert report["kind"] == "incomplete" and "no network of its own" in report["text"]
