from pathlib import Path

from textual import events
from textual.command import CommandList, CommandPalette
from textual.widgets import Input

from bootstrap.core.findings import finding
from bootstrap.plan import goals
from tests.tui.driving import opened
from tui.actions.registry import Context
from tui.dialogs.questions import Form, Pick
from tui.screens.advice import AdvicePage
from tui.screens.hosts import HostsPage
from tui.screens.scan import ScanPage


async def test_advice_and_scan_need_no_cluster(bare):
    Path("app.yaml").write_text("apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: report}\n")
    async with opened() as operator:
        hosts = await operator.on(HostsPage)
        assert "Reset" not in [address.title for address in operator.app.get_system_commands(hosts)]
        await operator.press("ctrl+p")
        await operator.on(CommandPalette)
        await operator.paste("Advice")
        await operator.until(lambda: 0 < operator.app.screen.query_one(CommandList).option_count < 3)
        await operator.press("enter")
        page = await operator.on(AdvicePage)
        await operator.fill("1.3")
        await operator.sees("not 1.3")
        await operator.fill("1.21.2")
        await operator.until(lambda: page.advice)
        assert "CVE-2021-25741" in [cve.id for cve in page.advice.closed]
        await operator.sees("Kubernetes 1.21.2 → 1.21.")
        await operator.press("escape")
        await operator.command("Scan")
        scan = await operator.on(ScanPage)
        await operator.press("enter")
        await operator.until(lambda: scan.findings.findings)
        assert [(problem.id, problem.line) for problem in scan.findings.findings] == [("api-removed", 1)]
    assert not bare.probed


async def test_the_running_cluster_is_scanned_for_the_next_minor(cluster):
    cluster.in_cluster = [finding("api-removed", "a release still uses it")]
    async with opened() as operator:
        await operator.dashboard()
        await operator.press("s")
        await operator.on(ScanPage)
        await operator.press("enter")
        await operator.sees("a release still uses it", "in the cluster, for 1.34")


async def test_every_other_change_leads_to_its_plan(cluster):
    async with opened() as operator:
        for title, dialog, typed, goal in [
            ("Apply", None, "", goals.Apply()),
            ("Maintain nodes", Form, "dnf -y upgrade", goals.Maintain(None, "dnf -y upgrade", "if-needed")),
            ("Back up", Form, "b.tar", goals.Backup(Path("b.tar"))),
            ("Restore", Form, "b.tar", goals.Restore(Path("b.tar"))),
            ("Verify a backup", Form, "b.tar", goals.VerifyBackup(Path("b.tar"))),
            ("Renew certificates", None, "", goals.RenewCertificates()),
            ("Rotate the encryption key", None, "", goals.RotateKey()),
            ("Remove a node", Pick, "", goals.Remove("w-2")),
            ("Reset", None, "", goals.Reset()),
        ]:
            await operator.dashboard()
            await operator.command(title)
            if dialog:
                await operator.on(dialog)
                await operator.fill(typed)
            plan = (await operator.planned()).plan
            assert plan.goal == goal
            assert "unexpected-error" not in [problem.id for problem in plan.findings]
            await operator.press("escape")
    assert not cluster.ran


async def test_certificates_kubeconfig_and_support_bundle(cluster, monkeypatch):
    monkeypatch.setattr("bootstrap.jobs.kubeconfig.fetch_kubeconfig", lambda *_: "kind: Config\n")
    async with opened() as operator:
        preview = await operator.report("Support bundle, as a dry-run")
        assert "facts.json" in [row[-1] for row in preview.rows] and not list(Path().glob("*.tar.gz"))
        reports = [await operator.report(title) for title in ("Certificates", "Save the kubeconfig", "Support bundle")]
    assert "/etc/kubernetes/pki/apiserver.crt" in [row[-1] for row in reports[0].rows]
    assert (Path("admin.conf").read_text(), Path("admin.conf").stat().st_mode & 0o777) == ("kind: Config\n", 0o600)
    assert len(list(Path().glob("lab-support-*.tar.gz"))) == 1


async def test_what_is_typed_ahead_lands_in_the_field_that_tab_led_to(bare):
    async with opened() as operator:
        await operator.on(HostsPage)
        await operator.command("Create a bundle")
        form = await operator.on(Form)
        for key, character in (("tab", "\t"), ("tab", "\t"), ("tab", "\t"), ("x", "x")):
            operator.app.post_message(events.Key(key, character))
        await operator.until(lambda: any("x" in box.value for box in form.query(Input)))
        assert [box.value for box in form.query(Input)][:4] == ["", "", "", "x"]


async def test_an_unforeseen_error_is_a_finding_with_no_secret_in_it(cluster):
    def fail(_):
        raise RuntimeError("https://ops:hunter2@proxy")

    async with opened() as operator:
        page = await operator.dashboard()
        cluster.login = fail
        await operator.press("r")
        await operator.until(lambda: page.faults)
        assert page.faults[0].message == "RuntimeError: https://ops:****@proxy"


async def test_a_missing_last_file_does_not_hide_those_before_it(cluster):
    base = Path("cluster.yaml").rename("base.yaml")
    async with opened(bases=[base]) as operator:
        files = Context(operator.app, operator.app.bridge, None).files
        assert [path.name for path in files] == ["base.yaml", "cluster.yaml"]
