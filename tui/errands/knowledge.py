"""The errands with the knowledge base."""

from bootstrap.artifacts.registries import mirrors_of
from bootstrap.knowledge.base import load_knowledge
from bootstrap.run.reports import Report
from bootstrap.run.reports.bundles import spec_in
from bootstrap.run.reports.knowledge import download, summary, url_fault
from tui.dialogs.questions import Entry, Form
from tui.errands.registry import Desk, errand


@errand("Knowledge base", needs_file=False)
async def knowledge(desk: Desk) -> None:
    """The date, origin and size of what Kubewright knows about releases"""
    desk.report("Knowledge base", lambda: summary(load_knowledge()), on_hosts=False)


@errand("Update the knowledge base", needs_file=False, needs_network=True)
async def update_knowledge(desk: Desk) -> None:
    """Download new releases, CVEs, urgent notes, feature gates and metrics"""
    form = Form(
        "Update the knowledge base",
        "This needs the network. If any of it fails, the data stays as it is.",
        "Update",
        Entry("Mirror", "", "default: the file's, or raw.githubusercontent.com", True, url_fault),
        Entry("CVE feed", "", "default: kubernetes.io's, unless there is a mirror", True, url_fault),
    )
    if not (answers := await desk.ask(form)):
        return

    def job() -> Report:
        return download(mirrors_of(spec_in(desk.file)), answers[0], answers[1], desk.bridge.say)

    desk.report("Update the knowledge base", job, on_hosts=False)
