"""The remote reader, with scripts in place of the host's programs. It reads no file and no socket of this machine."""

import subprocess
import sys
from pathlib import Path

import pytest

from bootstrap.probe import program
from bootstrap.probe.host import Unknown
from bootstrap.probe.parse import parse_host
from bootstrap.probe.remote import commands, reader, runtimes
from playbooks.module_utils import kw_host
from tests.facts.recording import recorded


@pytest.fixture
def read_with(tmp_path, monkeypatch):
    monkeypatch.setattr(kw_host, "PATH", str(tmp_path))
    monkeypatch.setitem(kw_host.ENVIRONMENT, "PATH", str(tmp_path))
    monkeypatch.setattr(runtimes, "SOCKETS", {"cri-o": str(tmp_path / "absent.sock")})
    monkeypatch.setattr(runtimes, "CRIO_FILES", [])
    monkeypatch.setattr(reader, "KERNEL_CONFIGS", str(tmp_path / "config"))
    monkeypatch.setattr(reader, "CNI_PLUGIN", str(tmp_path / "loopback"))
    for name in ("_processes", "_api", "_etcd", "_scheduler_config", "lock_holder"):
        monkeypatch.setattr(reader, name, dict)
    monkeypatch.setattr(reader, "_matching", lambda _: [])

    def read(**scripts):
        for name, text in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
            (tmp_path / name).chmod(0o755)
        commands.unread.clear()
        return reader.main([], [])

    return read


@pytest.mark.parametrize(("name", "argv"), reader.COMMANDS.items())
@pytest.mark.parametrize("script", ["exit 1", "echo partial; echo it broke >&2; exit 2"])
def test_a_failing_command_is_never_green(read_with, name, argv, script):
    answer = read_with(**{argv[0]: script})
    assert name not in answer["commands"]
    bare = recorded("bare")
    bare.hosts["w-1"]["unread"] = {name: answer["unread"][name]}
    bare.hosts["w-1"]["commands"].pop(name, None)
    (finding,) = bare.findings(id="fact-unread")
    assert (finding.severity, finding.host) == ("blocker", "w-1")
    assert f"{argv[0]} failed" in finding.message


def test_whichever_command_fails_the_plan_is_blocked_with_its_error(read_with, tmp_path, monkeypatch):
    (tmp_path / "shim.sock").touch()
    (tmp_path / "old-kubelet").touch()
    monkeypatch.setitem(runtimes.SOCKETS, "dockershim", str(tmp_path / "shim.sock"))
    running = {"kubelet": {"program": str(tmp_path / "old-kubelet"), "argv": []}, "dockerd": {}}
    monkeypatch.setattr(reader, "_processes", lambda: running)
    programs = {argv[0] for argv in reader.COMMANDS.values()} | {"kubelet", "crio", "firewall-cmd"}
    ran, failing = set(), None

    def attempt(*argv, timeout):
        ran.add(argv)
        if argv == failing:
            return subprocess.CompletedProcess(argv, 1, "", "it broke")
        return subprocess.CompletedProcess(argv, 0, "Id=firewalld.service\nActiveState=active\n", "")

    monkeypatch.setattr(commands, "attempt", attempt)
    assert not read_with(**dict.fromkeys(programs, ""))["unread"]
    assert {Path(argv[0]).name for argv in ran} == programs | {"old-kubelet", "docker"}
    bare = recorded("bare")
    known = bare.hosts["w-1"]
    for failing in sorted(ran):
        unread = dict(read_with()["unread"])
        outputs = {name: text for name, text in known["commands"].items() if name not in unread}
        bare.hosts["w-1"] = known | {"unread": unread, "commands": outputs}
        plan = bare.plan()
        (finding,) = {item for item in (*plan.refusals, *plan.findings) if item.id == "fact-unread"}
        assert (finding.severity, finding.host) == ("blocker", "w-1")
        assert f"{failing[0]} failed with status 1: it broke" in finding.message


def test_a_failing_iptables_is_unknown_and_a_missing_one_has_no_rules(read_with):
    def rules(raw):
        return parse_host("w-1", raw | {"asked": [0, 0], "ssh_address": None}).iptables_rules

    assert rules(read_with()) == ""
    unknown = rules(read_with(iptables="echo table filter is incompatible >&2; exit 1"))
    assert unknown == Unknown("iptables failed with status 1: table filter is incompatible")
    with pytest.raises(TypeError):
        bool(unknown)


def test_no_plan_is_made_without_knowing_the_packages():
    bare = recorded("bare")
    bare.hosts["w-1"]["unread"]["dpkg"] = "dpkg-query failed"
    plan = bare.plan()
    assert ([finding.id for finding in plan.refusals], plan.steps) == (["fact-unread"], ())


def test_having_nothing_to_show_is_a_known_fact(read_with):
    answer = read_with(
        **{"dpkg-query": "echo 'kubectl 1.33.4-1.1 ii '; echo no packages found matching kubelet >&2; exit 1"},
        rpm="echo package kubelet is not installed; exit 3",
        systemctl="case $1 in cat) echo No files found for kubelet.service. >&2;; show) exit;; "
        "*) echo 0 unit files listed.;; esac; exit 1",
    )
    assert (answer["unread"], answer["commands"]["dpkg"]) == ({}, "kubectl 1.33.4-1.1 ii \n")


def test_a_broken_rpm_database_is_not_an_empty_one(read_with):
    script = "echo error: cannot open Packages database >&2; echo package kubelet is not installed; exit 3"
    assert list(read_with(rpm=script)["unread"]) == ["rpm"]


def test_the_programs_that_a_part_runs_are_noted_too(read_with):
    active = "printf 'Id=firewalld.service\\nActiveState=active\\n'"
    answer = read_with(systemctl=active, kubelet="exit 1", crio="exit 1", **{"firewall-cmd": "exit 252"})
    assert answer["unread"].keys() == {"kubelet", "the version of cri-o", "firewalld"}


def test_the_kernels_options_are_read(read_with, tmp_path):
    (tmp_path / "config").write_text("CONFIG_NET_NS=y\nCONFIG_SOUND=y\n# CONFIG_IP_VS is not set\nCONFIG_NF_TABLES=m\n")
    assert read_with()["commands"]["kernel_config"].split() == ["CONFIG_NET_NS=y", "CONFIG_NF_TABLES=m"]


def test_the_reader_has_one_way_to_run_a_program():
    for module in (reader, runtimes):
        assert not {"attempt", "run", "subprocess"} & vars(module).keys()


@pytest.mark.parametrize("name", ["reader", "api", "api_dry_run", "lock", "port_check"])
def test_a_program_is_sent_with_all_that_it_imports(name):
    loader = program.LOADER.partition("print(")[0]
    subprocess.run([sys.executable, "-ISBc", loader], input=program.request(name), check=True, cwd=Path("/"))


@pytest.mark.parametrize(
    ("said", "code", "version"), [("v1.9.1", 0, "1.9.1"), ("version unknown", 0, None), ("v1.9.1", 1, None)]
)
def test_the_cni_plugins_version_is_not_mistaken_for_the_protocols(read_with, said, code, version):
    lines = f"CNI loopback plugin {said}\nCNI protocol versions supported: 0.1.0, 0.2.0, 1.0.0"
    answer, bare = read_with(loopback=f"echo '{lines}' >&2; exit {code}"), recorded("bare")
    bare.hosts["w-1"]["cni_plugin"] = answer["cni_plugin"]
    found = bare.facts().hosts["w-1"].cni_plugins
    assert (found and str(found), "cni_plugin" in answer["unread"]) == (version, bool(code))


def test_a_drop_in_that_was_deleted_with_no_daemon_reload_hides_none_of_the_others(read_with, tmp_path):
    unit, deleted, kept = (tmp_path / name for name in ("kubelet.service", "05-site.conf", "10-kubeadm.conf"))
    unit.write_text("[Unit]\n")
    kept.write_text("[Service]\n")
    answer = read_with(systemctl=f"echo DropInPaths={deleted} {kept}; echo FragmentPath={unit}")
    assert answer["commands"]["kubelet_unit"] == f"# {unit}\n[Unit]\n\n# {kept}\n[Service]\n"
