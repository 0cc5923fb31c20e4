import shlex
from pathlib import Path

import pytest

from bootstrap.cli.main import run
from bootstrap.core.finding_ids import declaration_of
from bootstrap.core.findings import Severity, finding
from bootstrap.jobs.command_line import command_line
from bootstrap.plan import goals
from tests.tui.driving import opened
from tui.dialogs.questions import Confirm, Form, Pick
from tui.screens.run import LiveRunPage
from tui.screens.upgrade_dialog import AskUpgrade

HOSTILE = "[red]x[/] [@click=app.quit]y \x1b[2J"
SHOWN = "[red]x[/] [@click=app.quit]y \\x1b[2J"


async def test_a_blocked_plan_starts_only_once_its_blocker_is_waived(bare):
    bare.recording.hosts["cp-1"]["cpus"] = 1
    bare.write_config()
    async with opened() as operator:
        page = await operator.plan(goals.Apply())
        problem = page.findings.table.current
        assert (problem.severity, problem.host) == (Severity.BLOCKER, "cp-1")
        await operator.sees("✗ Blocked", problem.id, "Fix:")
        assert declaration_of(problem.id).explanation in page.findings.detail.text.plain
        await operator.press("s")
        assert operator.app.screen is page
        await operator.press("w")
        await operator.planned()
        assert not page.plan.blocked
        assert f"--ignore={problem.id}:cp-1" in page.command
        run = await operator.start(lambda run: run.ended)
        assert run.progress.result == "done"


async def test_a_waiver_that_lifts_nothing_is_dropped_and_checking_again_sees_the_fixed_host(bare):
    bare.write_config()
    bare.silent = {"w-2"}
    async with opened() as operator:
        page = await operator.plan(goals.Apply())
        assert page.findings.table.current.id == "ssh-unreachable"
        await operator.press("w")
        await operator.planned()
        assert page.plan.blocked and not page.waivers
        bare.silent = set()
        await operator.press("r")
        await operator.planned()
        assert not page.plan.blocked


async def test_a_target_is_chosen_and_its_plan_filtered_and_exported(cluster):
    async with opened((200, 50)) as operator:
        await operator.dashboard()
        await operator.press("u")
        asking = await operator.on(AskUpgrade, lambda dialog: dialog.table.items)
        versions = [(choice.label, str(choice.version)) for choice in asking.table.items]
        assert versions == [("next patch", "1.33.7"), ("next minor", "1.34.3"), ("fixed", "1.33.7")]
        await operator.press("j", "enter")
        page = await operator.planned()
        assert page.plan.title == "Upgrade lab from 1.33.4 to 1.34.3"
        await operator.press("slash")
        await operator.fill("warning etcd-pinned")
        assert [problem.id for problem in page.findings.table.items] == ["config-etcd-pinned"]
        await operator.press("escape", "h")
        await operator.on(Pick)
        await operator.press("G", "enter")
        on_host = [step.id for step in page.plan.steps if "w-2" in step.hosts]
        await operator.until(lambda: [step.id for _, step in page.steps.table.items] == on_host)
        assert all(step.hosts == ["w-2"] for _, step in page.steps.table.items)
        Path("plan.md").write_text("mine")
        await operator.press("x")
        await operator.on(Form)
        await operator.press("enter")
        await operator.on(Confirm)
        assert Path("plan.md").read_text() == "mine"
        await operator.press("enter")
        await operator.until(lambda: "## Findings" in Path("plan.md").read_text())
        assert Path("plan.md").read_text().startswith("# Upgrade lab")
        await operator.press("t")
        await operator.on(AskUpgrade, lambda dialog: dialog.table.items)
        await operator.press("tab", "tab", "tab")
        await operator.fill("w-1")
        await operator.planned()
        assert page.plan.goal == goals.Upgrade("1.33.7", only_workers=("w-1",))


async def test_an_unproven_plan_offers_its_rehearsal(bare):
    bare.write_config()
    async with opened((200, 50)) as operator:
        page = await operator.plan(goals.Apply())
        await operator.sees("R rehearses it", "Unproven")
        await operator.press("R")
        await operator.sees("Proven: the rehearsal passed")
        assert bare.rehearsed == [goals.Apply(rehearse=True)] and "--rehearse" in page.command
        assert "R rehearses it" not in operator.text()


async def test_a_run_that_its_own_rehearsal_refuses_changes_nothing(cluster):
    cluster.rehearsal = [finding("rehearsal-refused", "the kubelet would not run", host="w-1")]
    async with opened((200, 50)) as operator:
        await operator.plan(goals.Upgrade("1.34.3"))
        assert not cluster.rehearsed
        await operator.start(lambda run: run.ended)
        await operator.sees("the kubelet would not run")
    assert not cluster.ran


async def test_a_steps_diff_is_shown(bare):
    bare.write_config()
    async with opened((200, 50)) as operator:
        page = await operator.plan(goals.Apply())
        await operator.press("2", *"j" * [step.id for step in page.plan.steps].index("prepare"))
        await operator.sees("edit /etc/containerd/config.toml", "@@ ", "SystemdCgroup = true")


async def test_a_destructive_plan_starts_only_with_the_clusters_name(cluster):
    async with opened() as operator:
        await operator.plan(goals.Reset())
        await operator.press("s")
        asking = await operator.on(Confirm)
        await operator.press("enter")
        await operator.fill("yes")
        await operator.pilot.click("#agree")
        assert operator.app.screen is asking and not cluster.ran
        asking.query_one("Input").focus()
        await operator.fill("lab")
        await operator.on(LiveRunPage, lambda run: run.ended)
    assert {goal for goal, _ in cluster.ran} == {goals.Reset()}


async def test_markup_and_escape_codes_from_hosts_show_as_text(cluster, monkeypatch):
    result = [finding("api-removed", HOSTILE, HOSTILE, host="[b]\x07")]
    monkeypatch.setattr("bootstrap.jobs.apply.scan_cluster", lambda *_: result)
    cluster.log = HOSTILE
    async with opened() as operator:
        await operator.plan(goals.Upgrade("1.34.3"))
        await operator.sees("api-removed  [b]\\x07", f"Fix: {SHOWN}")
        result.clear()
        await operator.press("r")
        await operator.planned()
        await operator.start(lambda run: run.ended)
        await operator.sees(SHOWN)
        assert "\x1b" not in operator.text()


@pytest.mark.parametrize(
    "goal",
    [
        goals.Apply(),
        goals.Apply(rehearse=True),
        goals.Apply(rehearse=False),
        goals.Upgrade("1.34.3", only_workers=(), rehearse=True),
        goals.Upgrade(None, ("CVE-2025-13281",), ("w-1", "w-2")),
        goals.Upgrade("1.34.3", reboot="if-needed"),
        goals.Maintain(("w-1", "w-2"), """echo "it's" $A""", "always"),
        goals.Reset(),
        goals.Remove("w-1"),
        goals.Backup(Path("a b.tar")),
        goals.Restore(Path("a b.tar")),
        goals.RenewCertificates(),
        goals.RotateKey(),
    ],
)
def test_the_unattended_command_asks_the_cli_for_the_same_goal(goal, monkeypatch):
    def change_hosts(options, asked):
        raise SystemExit((asked, options.yes, options.offline, options.ignore))

    monkeypatch.setattr("bootstrap.cli.plan_and_run.change_hosts", change_hosts)
    with pytest.raises(SystemExit) as left:
        run(shlex.split(command_line(goal, Path("cluster.yaml"), ["a:b c"], offline=True))[1:])
    assert left.value.code == (goal, True, True, ["a:b c"])
