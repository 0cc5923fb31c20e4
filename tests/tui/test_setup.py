from pathlib import Path

import pytest

from bootstrap.config.load import load_spec
from bootstrap.core.findings import Blocked, finding
from bootstrap.jobs import new_cluster
from bootstrap.jobs.adopt import Adoption
from bootstrap.jobs.config_file import save_file
from bootstrap.jobs.new_cluster import Draft
from bootstrap.jobs.version_choices import install_choices
from bootstrap.probe.ssh.access import Question
from tests.facts.recording import recorded
from tests.tui.driving import opened
from tui.dialogs.login import AskSecret, AskTrust
from tui.dialogs.questions import Confirm, Form
from tui.screens.cluster import ClusterPage
from tui.screens.editor import ReviewPage
from tui.screens.hosts import HostsPage


async def test_from_typed_hosts_to_a_saved_file_and_its_plan(bare):
    Path("k8s-1.34.3.tar").touch()
    async with opened() as operator:
        hosts = await operator.on(HostsPage)
        await operator.paste("cp-1\nw-[1-2]\n")
        await operator.press("enter")
        await operator.until(lambda: len(hosts.seen) == 3)
        assert {host: address.runtime.name for host, address in hosts.seen.items()} == dict.fromkeys(
            bare.probed, "containerd"
        )
        await operator.sees("debian 12", "2 CPU", "1 control plane, 2 workers")
        await operator.press("enter")
        await operator.on(ClusterPage, lambda page: page.choices)
        await operator.fill("plant-7")
        await operator.press("tab", "tab", "tab", "tab", "tab", "G", "enter")
        await operator.on(ReviewPage)
        await operator.sees("kubewright apply -f cluster.yaml --yes")
        assert not Path("cluster.yaml").exists()
        await operator.press("ctrl+end")
        await operator.paste("controlPlaneEndpoint: plant-7-api:6443\n")
        await operator.press("ctrl+s")
        page = await operator.planned()
    spec = load_spec(Path("cluster.yaml"))
    assert [node.address for node in spec.cluster.workers] == ["w-1", "w-2"]
    assert spec.cluster.bundle.name == "k8s-1.34.3.tar"
    assert spec.get("ClusterConfiguration", "controlPlaneEndpoint") == "plant-7-api:6443"
    assert page.plan.title == "Install Kubernetes 1.33.4 as plant-7"
    assert not bare.ran


async def test_the_chosen_network_is_written_as_its_chart_for_the_chosen_version(bare):
    Path("k8s-1.34.3.tar").touch()
    async with opened() as operator:
        hosts = await operator.on(HostsPage)
        await operator.fill("cp-1")
        await operator.until(lambda: hosts.seen)
        await operator.press("enter")
        page = await operator.on(ClusterPage, lambda page: page.choices)
        await operator.press("tab", "tab", "enter", "down", "down", "enter", "tab", "tab")
        await operator.press(*"192.0.2.5", "tab", "enter", "down", "enter", "tab", "G")
        spec = page.chosen().spec()
        assert (spec.cluster.virtual_ip, spec.cluster.hardening) == ("192.0.2.5", "cis")
        await operator.press("enter")
        await operator.on(ReviewPage)
    assert (spec.cluster.network, spec.version.tag) == ("none", "v1.33.4")
    assert [(chart.chart, chart.version) for chart in spec.charts] == [("tigera-operator", "v3.31.7")]


async def test_hosts_are_probed_through_the_bastion_which_the_file_then_names(bare, monkeypatch):
    jumps, gather = [], new_cluster.gather_host_facts

    def gather_and_note(nodes, connections):
        jumps.extend(node.ssh.proxy_jump for node in nodes)
        return gather(nodes, connections)

    monkeypatch.setattr(new_cluster, "gather_host_facts", gather_and_note)
    async with opened() as operator:
        page = await operator.on(HostsPage)
        await operator.paste("cp-1")
        await operator.press("tab", "tab")
        await operator.fill("ops@gate")
        await operator.until(lambda: page.seen)
    assert jumps == ["ops@gate"] == [page.draft.spec().cluster.ssh.proxy_jump]


async def test_each_host_is_probed_once_as_it_is_entered_and_keys_work_meanwhile(bare):
    bare.answering.clear()
    async with opened() as operator:
        page = await operator.on(HostsPage)
        await operator.fill("cp-1")
        await operator.fill("nowhere")
        await operator.fill("[bold]x")
        await operator.sees("… probing", "'[bold]x' has no range")
        assert (page.draft.hosts, page.seen) == (("cp-1", "nowhere"), {})
        bare.answering.set()
        await operator.until(lambda: len(page.seen) == 2)
        assert bare.probed == ["cp-1", "nowhere"]
        await operator.press("tab", "tab", "tab", "j", "space")
        await operator.sees("start sshd", "2 control planes")
        await operator.press("d")
        assert page.draft.hosts == ("cp-1",)


async def test_a_hosts_problems_show_before_any_file_exists(bare):
    bare.recording.hosts["cp-1"]["cpus"] = 1
    async with opened() as operator:
        page = await operator.on(HostsPage)
        await operator.fill("cp-1")
        await operator.until(lambda: page.seen)
        # The recorded hosts have cgroup v1, which only newer releases refuse.
        assert [problem.id for problem in page.seen["cp-1"].findings if problem.severity == "blocker"] == [
            "cpus-too-few"
        ]
        assert any("cgroup" in problem.id for problem in page.seen["cp-1"].findings)
        await operator.sees("✗ blocker")


async def test_a_second_subnet_only_warns_while_the_network_is_still_to_be_chosen(bare):
    commands = bare.recording.hosts["w-1"]["commands"]
    for name in ("addresses", "routes"):
        commands[name] = commands[name].replace("10.77.0.", "10.78.0.")
    async with opened() as operator:
        page = await operator.on(HostsPage)
        await operator.fill("cp-1,w-1")
        await operator.until(lambda: len(page.seen) == 2)
    severities = {problem.id: problem.severity for problem in page.seen["w-1"].findings}
    assert severities["routed-needs-one-subnet"] == "warning"


async def test_host_keys_and_passwords_are_asked_for_in_place(bare):
    answers = []

    def answered(ask):
        try:
            return ask()
        except Question as question:
            question.ask()
            return ask()

    async with opened() as operator:

        def login(_):
            access = operator.app.bridge.session.access
            answers.append(answered(lambda: access.trusts("cp-1", "ssh-ed25519", "SHA256:abc")))
            if answers[-1]:
                answers.append(answered(lambda: access.passwords.get("ops@cp-1")))

        bare.login = login
        page = await operator.on(HostsPage)
        await operator.fill("cp-1")
        await operator.on(AskTrust)
        await operator.press("y", "enter")
        await operator.until(lambda: page.seen)
        assert answers == [False]
        await operator.press("ctrl+r")
        await operator.on(AskTrust)
        await operator.sees("SHA256:abc")
        await operator.press("ctrl+y")
        await operator.on(AskSecret)
        await operator.paste("hunter2")
        assert "hunter2" not in operator.text()
        await operator.press("enter")
        await operator.until(lambda: answers == [False, True, "hunter2"])


async def test_a_running_cluster_is_adopted_through_the_review(bare, monkeypatch):
    bare.recording, asked = recorded("installed"), []

    def adopt(node, *_):
        asked.append(node.address)
        return Adoption(bare.recording.config, (finding("adopt-node-unreached", "w-9 was not reached"),))

    monkeypatch.setattr("tui.screens.hosts.adopt", adopt)
    async with opened() as operator:
        await operator.on(HostsPage)
        await operator.fill("w-1 cp-1")
        await operator.sees("in a cluster")
        await operator.press("ctrl+o")
        await operator.on(Form)
        await operator.press("enter")
        review = await operator.on(ReviewPage, lambda page: page.findings.findings)
        assert "adopt-node-unreached" in [problem.id for problem in review.findings.findings]
        await operator.paste("#")
        await operator.press("escape")
        await operator.on(Confirm)
        await operator.press("escape", "backspace", "ctrl+s")
        await operator.planned()
    assert (asked, Path("cluster.yaml").read_text()) == (["cp-1"], bare.recording.config)


@pytest.mark.parametrize(
    ("online", "cached", "versions", "why", "offline"),
    [
        (True, ("1.33.4",), ["1.35.1"], "Downloaded from", False),
        (False, ("1.33.4",), ["1.33.4"], "Only the cache can be used: the site's name does not resolve", True),
        (False, (), ["1.35.1"], "None of these can be downloaded: the site's name does not resolve", False),
    ],
)
def test_the_version_list_says_what_is_at_hand_and_why(bare, online, cached, versions, why, offline):
    bare.sources["online"].held, bare.sources["online"].upstream_answers = ("1.30.14", "1.35.1"), online
    bare.sources["cache"].held = cached
    choices = install_choices(Draft().with_hosts("a").spec(), offline=False)
    assert ([str(choice.version) for choice in choices.versions], choices.offline) == (versions, offline)
    assert choices.why.startswith(why)
    assert all(choice.end_of_life and choice.open_cves for choice in choices.versions)


def test_a_draft_always_has_a_control_plane():
    assert Draft().with_hosts("w-1 k8s-master-1 tcp-1").control_planes == {"k8s-master-1"}
    draft = Draft().with_hosts("a b")
    assert draft.control_planes == {"a"}
    assert draft.with_other_role("a").control_planes == draft.without("a").control_planes == {"b"}
    assert draft.without("b").with_other_role("a").control_planes == {"a"}


def test_a_host_that_would_be_an_option_to_ssh_is_refused():
    with pytest.raises(Blocked):
        Draft().with_hosts("-oProxyCommand=x")


@pytest.mark.parametrize("opened_as", [None, b"older"])
def test_saving_never_loses_someone_elses_file(opened_as):
    (path := Path("cluster.yaml")).write_bytes(b"theirs")
    with pytest.raises(Blocked):
        save_file(path, b"mine", opened_as)
    assert path.read_bytes() == b"theirs"
