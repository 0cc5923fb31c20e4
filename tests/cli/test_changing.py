import io
import json
import re
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from bootstrap.artifacts.open_source import open_source
from bootstrap.cli.hosts import controller
from bootstrap.cli.main import run
from bootstrap.cli.options import Reading
from bootstrap.core.findings import finding
from bootstrap.jobs import debug_log
from bootstrap.jobs.run_progress import RunProgress
from bootstrap.plan.goals import Restore
from bootstrap.probe.facts import Facts
from bootstrap.run import events
from bootstrap.run.execute import StopRequest
from bootstrap.run.open_backup import open_backup
from bootstrap.run.playbook import TaskEvent
from tests.checks.host_edits import UP, growing
from tests.facts.recording import knowledge, recorded
from tests.facts.running import running
from tests.plan.planned import note

UPGRADE = f"upgrade --to {UP}"
COMMANDS = ["apply", UPGRADE, "backup", "remove w-2", "reset", "certs --renew", "restore b.tar"]


def blockers(report):
    return [problem["id"] for problem in report["findings"] if problem["severity"] == "blocker"]


def typing(monkeypatch, answer):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)


@pytest.mark.parametrize("line", COMMANDS)
def test_without_a_terminal_or_yes_it_refuses(site, kubewright, line):
    assert (kubewright(line)[0], site.played) == (2, [])


@pytest.mark.parametrize(
    ("line", "answer", "code"), [(UPGRADE, "", 130), (UPGRADE, "y", 0), ("reset", "y", 130), ("reset", "lab", 0)]
)
def test_at_a_terminal_it_asks_and_to_destroy_wants_the_clusters_name(
    site, kubewright, monkeypatch, line, answer, code
):
    typing(monkeypatch, answer)
    assert (kubewright(line)[0], bool(site.played)) == (code, code == 0)


def test_a_run_takes_the_very_steps_of_the_dry_run_and_then_pins_the_version(site, kubewright):
    code, shown = kubewright(f"{UPGRADE} --dry-run")
    assert (code, site.played, site.file.read_text()) == (0, [], site.cluster.config)
    code, report = kubewright(f"{UPGRADE} --yes")
    assert (code, report["steps"], len(site.played), site.locked) == (0, shown["steps"], len(shown["steps"]), False)
    assert site.file.read_text() == site.cluster.config.replace("v1.33.4", f"v{UP}")
    assert {"backup-saved", "config-updated", "rehearsal-passed"} <= {problem["id"] for problem in report["findings"]}


def test_several_files_are_merged_and_the_one_with_the_version_is_pinned(site, kubewright):
    overlay = site.file.with_name("overlay.yaml")
    overlay.write_text(text := "apiVersion: kubewright/v1\nkind: Cluster\nignore: [swap-on]\n")
    code, report = kubewright(f"{UPGRADE} --yes -f {site.file} -f {overlay}")
    assert code == 0 and "waiver-unused" in {problem["id"] for problem in report["findings"]}
    assert (site.file.read_text(), overlay.read_text()) == (site.cluster.config.replace("v1.33.4", f"v{UP}"), text)


def test_a_waiver_that_matches_nothing_is_named_with_the_one_that_was_meant(site, kubewright):
    site.cluster.hosts["w-1"]["hostname"] = "other"
    waivers = "--ignore hostname-chaged:w-1 --ignore swap-on --ignore config-etcd-pinned"
    code, report = kubewright(f"{UPGRADE} --dry-run {waivers}")
    typo, idle = (problem for problem in report["findings"] if problem["id"] == "waiver-unused")
    assert (code, typo["severity"], typo["fix"]) == (3, "warning", "did you mean `hostname-changed:w-1`?")
    assert idle["severity"] == "info" and "swap-on" in idle["message"]


def test_an_add_ons_crd_is_held_against_the_live_one_with_no_upgrade(site, kubewright, monkeypatch):
    scanned = [finding("crd-stored-version-dropped", "it drops v1alpha1"), finding("api-removed", "in an old release")]
    monkeypatch.setattr("bootstrap.jobs.apply.scan_cluster", lambda *_: scanned)
    assert kubewright("apply --dry-run")[0] == 0
    crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.example.test}}"
    site.file.write_text(f"{site.cluster.config}---\n{crd}\n")
    assert blockers(kubewright("apply --dry-run")[1]) == ["crd-stored-version-dropped"]


def test_a_read_only_file_is_left_and_the_edit_is_printed(site, kubewright):
    site.file.chmod(0o444)
    code, report = kubewright(f"{UPGRADE} --yes")
    fixes = {problem["id"]: problem["fix"] for problem in report["findings"]}
    assert (code, fixes["config-not-updated"]) == (0, f"write kubernetesVersion: v{UP}")


def test_a_removed_host_leaves_the_file(site, kubewright):
    assert kubewright("remove w-2 --yes")[0] == 0
    assert site.file.read_text() == site.cluster.config.replace(", w-2", "")


def test_a_backup_can_be_restored(site, kubewright):
    assert [kubewright(line)[0] for line in ("backup --out b.tar --yes", "restore b.tar --yes")] == [0, 0]
    assert "restore" in site.played


@pytest.mark.parametrize(("failing", "version"), [("restore", UP), ("proof", "1.33.4")])
def test_the_file_follows_a_restore_once_the_data_is_back_so_that_no_apply_upgrades_again(
    site, kubewright, failing, version
):
    assert kubewright("backup --out b.tar --yes")[0] == 0
    site.file.write_text(site.cluster.config.replace("v1.33.4", f"v{UP}"))
    site.answer = lambda playbook, _: playbook == failing and {"cp-1": {"msg": "it failed"}}
    assert kubewright("restore b.tar --yes")[0] == 1
    assert f"kubernetesVersion: v{version}" in site.file.read_text()


@pytest.mark.parametrize("out", [".", "cluster.yaml/b.tar"])
def test_a_backup_with_nowhere_to_go_is_not_green(site, kubewright, out):
    assert blockers(kubewright(f"backup --out {out} --dry-run")[1]) == ["backup-unwritable"]


def test_a_failure_stops_the_run_and_names_host_step_cause_and_log(site, kubewright):
    site.answer = lambda playbook, _: playbook == "images" and {"w-2": {"msg": "no space left on device"}}
    code, report = kubewright(f"{UPGRADE} --yes")
    (failure,) = report["failures"]
    assert (code, site.played, failure["host"], failure["step"]) == (1, ["stage", "images"], "w-2", f"images-{UP}")
    assert "no space left" in report["error"] and "no space left" in Path(failure["log"]).read_text()
    assert site.file.read_text() == site.cluster.config


def test_a_token_that_a_host_prints_reaches_no_report_or_record_and_its_words_stay_text(site_of, capsys, tmp_path):
    site, tokens = site_of(growing()), []

    def answer(playbook, variables):
        if playbook == "join":
            tokens.append(variables["w-2"]["join_token"]["token"])
            said = f"[bold]\x1b[2J token_{tokens[0]}_"
            return {
                "w-2": {
                    "msg": said,
                    "log": [said],
                    "evidence": {"kubelet": said},
                    "outcome": {"log_line": f"kubelet: {said}!"},
                }
            }
        return None

    site.answer = answer
    assert run(["apply", "--yes"]) == 1
    shown = "".join(capsys.readouterr())
    kept = "".join(path.read_text() for path in (tmp_path / "state").rglob("*.*"))
    assert "[bold]\\x1b[2J" in shown and "token_****_" in kept
    assert tokens[0].partition(".")[2] not in shown + kept


@pytest.mark.parametrize("line", COMMANDS[:4])
@pytest.mark.parametrize("silent", [["cp-1"], ["cp-1", "w-1", "w-2"]])
def test_with_the_control_plane_silent_nothing_is_said_but_that(site, kubewright, line, silent):
    facts = site.look()
    hosts = {name: result for name, result in facts.hosts.items() if name not in silent}
    site.look = lambda: Facts(facts.taken, hosts, tuple(finding("ssh-unreachable", "", host=name) for name in silent))
    code, report = kubewright(f"{line} --yes")
    assert (code, report["steps"]) == (3, [])
    assert [(problem["id"], problem["host"]) for problem in report["findings"]] == [
        ("ssh-unreachable", n) for n in silent
    ]


def test_a_silent_worker_cannot_be_waived_in_an_upgrade(site, kubewright):
    del site.cluster.hosts["w-2"]
    assert (kubewright(f"{UPGRADE} --yes --ignore ssh-unreachable")[0], site.played) == (3, [])


@pytest.mark.parametrize("line", ["apply --yes", "apply --dry-run", "reset --dry-run", "backup --dry-run"])
def test_a_held_lock_blocks_and_names_its_holder(site, kubewright, line):
    site.holder = site.cluster.hosts["cp-1"]["lock"] = "ann@laptop"
    code, report = kubewright(line)
    assert (code, blockers(report)) == (3, ["lock-held"]) and "ann@laptop" in report["findings"][0]["message"]


def test_no_step_starts_on_a_host_whose_lock_was_lost(site, kubewright):
    site.answer = lambda *_: site.lost_locks.add("w-1")
    assert (kubewright(f"{UPGRADE} --yes")[0], site.played) == (1, ["stage"])


def test_an_interrupt_stops_after_the_step(site, kubewright, handlers):
    site.answer = lambda *_: handlers[signal.SIGINT]()
    assert (kubewright(f"{UPGRADE} --yes")[0], site.played) == (130, ["stage"])


@pytest.mark.parametrize(("fault", "code"), [(KeyboardInterrupt, 130), (ZeroDivisionError, 1)])
def test_an_interrupt_or_a_fault_while_planning_still_ends_in_one_document(site, kubewright, fault, code):
    def look():
        raise fault

    site.look = look
    ended, report = kubewright("apply --yes")
    assert (ended, bool(report["error"]), site.locked) == (code, True, False)


def test_a_node_that_never_registers_is_a_diagnosis(site_of, kubewright, monkeypatch):
    monkeypatch.setattr("bootstrap.run.binding.PATIENCE_SECONDS", 0)
    site_of(growing())
    code, report = kubewright("apply --yes")
    assert (code, report["failures"][0]["cause"]) == (1, "the kubelet has registered no Node for w-2")


def test_a_resumed_run_waits_for_the_api_server_but_a_recovery_does_not(site, kubewright):
    note(site.cluster, "cp-1", begun=["proof"])
    healthy = site.look()
    down = replace(healthy, cluster=None, cluster_error="connection refused")
    site.look = iter([down, down, healthy]).__next__
    assert (kubewright("apply --yes")[0], site.played) == (0, ["proof"])
    site.look = iter([down]).__next__
    assert kubewright("certs --renew --yes")[0] == 0


def test_a_blocker_that_appears_between_two_hops_stops_the_second(site_of, kubewright):
    site = site_of(running("1.32.3"))

    def answer(playbook, variables):
        if playbook == "roll":
            site.cluster = running("1.33.4")
            site.cluster.hosts["cp-1"]["etcd"]["alarms"] = [{"alarm": "NOSPACE"}]

    site.answer = answer
    code, report = kubewright(f"{UPGRADE} --yes")
    assert (code, site.played.count("kubeadm"), report["path"]) == (3, 1, ["1.33.4", UP])
    assert blockers(report) == ["etcd-alarm"]


def test_apply_never_takes_a_cluster_back(site_of, kubewright):
    cluster = recorded("upgraded")
    cluster.edit(f"v{UP}", "v1.33.4")
    site_of(cluster)
    assert blockers(kubewright("apply --dry-run")[1]) == ["version-downgrade"]


def test_workers_are_chosen_by_name_and_the_rest_wait(site, kubewright):
    ids = [step["id"] for step in kubewright(f"{UPGRADE} --nodes w-2 --dry-run")[1]["steps"]]
    assert ids[-4:] == [f"kubelet-w-2-{UP}", f"kubelet-cp-1-{UP}", f"waiting-{UP}", "proof"]


@pytest.mark.parametrize(("fatal", "others"), [(False, "done"), (True, "stopped")])
def test_hosts_that_another_hosts_failure_cut_short_are_not_shown_as_done(site, kubewright, fatal, others):
    site.run = lambda _, __, listen, ___: listen(TaskEvent("cp-1", "Work", {"msg": "no"}, failed=True, fatal=fatal))
    report = kubewright(f"{UPGRADE} --yes")[1]
    progress = RunProgress(report["steps"])
    for line in Path(report["record"], "events.jsonl").read_text().splitlines():
        progress.add(0, events.from_json(json.loads(line)))
    assert [cell.state for cell in progress.current.cells.values()] == ["failed", others, others]
    assert [failure["host"] for failure in report["failures"]] == ["cp-1"]


def test_a_target_that_is_no_version_is_wrong_usage_before_any_host_is_asked(site, kubewright):
    site.look = None
    code, report = kubewright("upgrade --to 1.34.x --dry-run")
    assert (code, "'1.34.x' is not" in report["error"]) == (2, True)


def test_a_file_without_hosts_changes_nothing(site, kubewright):
    site.file.write_text(site.cluster.config.partition("\n---\n")[2])
    assert blockers(kubewright("apply --yes")[1]) == ["config-no-cluster"]


def test_a_password_file_that_is_not_there_blocks(site, kubewright):
    assert blockers(kubewright("apply --yes --sudo-password-file absent")[1]) == ["password-file-unreadable"]


@pytest.mark.parametrize("line", ["certs", "kubeconfig", "scan --cluster -f cluster.yaml --target 1.34"])
def test_only_a_control_plane_that_answers_can_show_that_there_is_no_cluster(site_of, kubewright, line):
    site = site_of(recorded("bare"))
    facts = site.look()
    if line != "kubeconfig":
        assert blockers(kubewright(line)[1]) == ["cluster-absent"]
    site.look = lambda: Facts(facts.taken, {}, (finding("ssh-unreachable", "", host="cp-1"),))
    assert blockers(kubewright(line)[1]) == ["ssh-unreachable"]


def test_a_plan_gives_the_date_of_its_data(site, kubewright):
    messages = {problem["id"]: problem["message"] for problem in kubewright(f"{UPGRADE} --dry-run")[1]["findings"]}
    assert f"the data of {knowledge().date}" in messages["not-checked"]


def test_a_step_that_fails_beside_another_lets_that_one_finish_and_nothing_more_start(site_of, kubewright):
    site = site_of(recorded("bare"))
    site.answer = lambda playbook, hosts: {"w-1": {"msg": "full"}} if playbook == "images" and "w-1" in hosts else None
    code, report = kubewright("apply --yes")
    assert (code, [(failure["step"], failure["host"]) for failure in report["failures"]]) == (
        1,
        [("images-others", "w-1")],
    )
    assert sorted(site.played[3:]) == ["images", "kubeadm"]


def test_a_healthy_upgrades_plan_fits_a_screen_and_verbose_shows_it_all(site, capsys):
    line = f"{UPGRADE} --dry-run".split()
    assert run(line) == 0
    short = capsys.readouterr().out
    assert len(short.splitlines()) <= 24 and "[not-rehearsed]" not in short and "--verbose shows the notes" in short
    assert run([*line, "--verbose"]) == 0
    full = capsys.readouterr().out
    assert "[not-rehearsed]" in full and "kubeadm upgrade apply" in full


def test_any_other_plan_keeps_its_details(site, capsys):
    assert run(["remove", "w-2", "--dry-run"]) == 0
    assert "delete its Node" in capsys.readouterr().out


@pytest.mark.parametrize(("flags", "online"), [("", True), ("--offline", False), ("--bundle site.tar", False)])
def test_remove_knows_from_its_flags_whether_images_can_be_pulled(site, kubewright, monkeypatch, flags, online):
    told = []
    site.file.write_text(re.sub(r"(?m)^bundle:.*\n", "", site.cluster.config))
    monkeypatch.setattr("bootstrap.jobs.controller.open_source", open_source)
    monkeypatch.setattr("bootstrap.checks.remove.check_drains", lambda *_, **given: told.append(given["online"]) or ())
    assert (kubewright(f"remove w-2 --dry-run {flags}")[0], told) == (0, [online])


def test_a_run_keeps_the_debug_log_and_a_dry_run_does_not(site, kubewright):
    assert (kubewright("reset --dry-run")[0], debug_log.path().exists()) == (0, False)
    assert kubewright("reset --yes")[0] == 0
    assert all(words in debug_log.path().read_text() for words in ("kubewright reset", "planned", "RunFinished"))


def test_an_unpacked_backup_is_gone_after_the_next_plan_and_after_the_run(site, kubewright, monkeypatch):
    assert kubewright("backup --out b.tar --yes")[0] == 0
    folders = []
    monkeypatch.setattr(
        "bootstrap.run.open_backup.open_backup",
        lambda path, folder: folders.append(folder) or open_backup(path, folder),
    )
    with controller(Reading()) as cluster:
        cluster.lock()
        cluster.plan(Restore(Path("b.tar")))
        plan = cluster.plan(Restore(Path("b.tar")))
        assert [folder.exists() for folder in folders] == [False, True]
        assert cluster.execute(plan, lambda event: None, StopRequest()).result == "done"
        assert not folders[1].exists()


def test_a_plan_ends_in_its_verdict(site, kubewright, capsys):
    def verdicts(line):
        code, report = kubewright(f"{line} --dry-run")
        assert run([*line.split(), "--dry-run"]) == code
        return code, report["verdict"], bool(report["unproven"]), capsys.readouterr().out.splitlines()[-1].split(":")[0]

    assert verdicts("apply") == (0, "proven", False, "Proven")
    assert verdicts(UPGRADE) == (0, "unproven", True, "Unproven")
    site.cluster.hosts["w-1"]["hostname"] = "other"
    assert verdicts(UPGRADE) == (3, "blocked", False, "Blocked")
