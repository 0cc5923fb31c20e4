# ruff: noqa: F403
from pathlib import Path

from tests.artifacts.fixtures import *
from tests.tui.driving import opened
from tui.dialogs.questions import Form
from tui.screens.hosts import HostsPage
from tui.screens.report import ReportPage


async def test_a_bundle_is_created_inspected_and_verified(upstream, bare):
    async def report_of(title):
        await operator.on(HostsPage)
        await operator.command(title)
        await operator.on(Form)
        await operator.press("enter")
        report = (await operator.on(ReportPage, lambda page: page.report)).report
        await operator.press("escape")
        return report

    upstream.release("1.33.4")
    async with opened() as operator:
        await operator.on(HostsPage)
        upstream.write_config(Path("cluster.yaml"))
        assert (await report_of("Create a bundle")).text.startswith("bundle.tar: Kubernetes 1.33.4")
        assert "kubeadm 1.33.4" in [row[-1] for row in (await report_of("Inspect a bundle")).rows]
        assert "is intact" in (await report_of("Verify a bundle")).text
        Path("bundle.tar").write_bytes(Path("bundle.tar").read_bytes()[:20_000])
        assert [each.id for each in (await report_of("Verify a bundle")).findings] == ["bundle-truncated"]
