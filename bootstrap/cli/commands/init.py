"""`kubewright init`"""

from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bootstrap.cli.options import NewFile, Output, one_file
from bootstrap.cli.output import Format, finish_with
from bootstrap.core.findings import Severity, finding
from bootstrap.core.versions import Minor, Version
from bootstrap.jobs.new_file import dry_run_of, require_absent, seen_from
from bootstrap.jobs.reports import Report

if TYPE_CHECKING:
    from bootstrap.knowledge.base import Knowledge

app = typer.Typer()

_HOSTS = "A host, or several, as in 'cp-1,cp-2' or 'node[01-05]'. Repeatable."
_ROUTED = (
    "The routed network needs all nodes on one IPv4 subnet, and does not enforce NetworkPolicy.\n"
    "For several subnets or IPv6, use --network flannel, calico or cilium; for NetworkPolicy, calico or cilium."
)


@app.command(
    rich_help_panel="Write a config file",
    epilog="Example: kubewright init --name plant-7 --control-plane cp-1 --worker 'w-[1-3]' --ssh-user ops",
)
def init(
    name: Annotated[str, typer.Option(help="The cluster's name.")] = "my-cluster",
    control_plane: Annotated[list[str] | None, typer.Option(metavar="HOSTS", help=_HOSTS, show_default="cp-1")] = None,
    worker: Annotated[list[str] | None, typer.Option(metavar="HOSTS", help=_HOSTS)] = None,
    from_inventory: Annotated[
        Path | None, typer.Option(metavar="PATH", exists=True, help="Take the hosts from this Ansible inventory.")
    ] = None,
    kubernetes_version: Annotated[
        str | None, typer.Option(help="1.34.3, or 1.34 for its newest patch. Default: the bundle's, else the newest.")
    ] = None,
    ssh_user: Annotated[str | None, typer.Option(help="Who to log in as. Default: as ssh would.")] = None,
    bundle: Annotated[Path | None, typer.Option(help="The offline bundle to install from.")] = None,
    network: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The pod network: routed; flannel, calico or cilium, as a chart; or none, for your own.",
        ),
    ] = "routed",
    pod_subnet: Annotated[
        str | None, typer.Option(help="The pods' range. Default: 10.244.0.0/16, unless the network is none.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file if it exists.")] = False,
    files: NewFile = None,
    output: Output = Format.TEXT,
) -> None:
    """Write a short, commented config file for a new cluster."""
    from bootstrap.checks.config.pod_network import network_chart_findings, routed_doubts
    from bootstrap.checks.config.validate import check_spec
    from bootstrap.config.inventory import read_inventory
    from bootstrap.config.load import read_spec
    from bootstrap.config.template import new_config
    from bootstrap.knowledge.base import load_knowledge
    from bootstrap.knowledge.behaviours import INSTALLED
    from bootstrap.knowledge.network_charts import NETWORK_CHARTS, NETWORKS
    from bootstrap.knowledge.support import untested_install

    file = one_file(files)
    if from_inventory and (control_plane or worker):
        raise typer.BadParameter("leave out --control-plane and --worker", param_hint="--from-inventory")
    if network not in NETWORKS:
        raise typer.BadParameter(f"choose one of {', '.join(NETWORKS)}", param_hint="--network")
    if network in NETWORK_CHARTS and bundle and not kubernetes_version:
        raise typer.BadParameter("add --kubernetes-version, which decides the chart's version", param_hint="--bundle")
    inventory = read_inventory(from_inventory) if from_inventory else None
    knowledge = load_knowledge()
    minor = _newest_minor(network, knowledge)
    version = None if bundle and not kubernetes_version else _version(kubernetes_version or str(minor), knowledge)
    if network in NETWORK_CHARTS and not isinstance(version, Version):
        message = "give a full version or a known minor, which decides the chart's version"
        raise typer.BadParameter(message, param_hint="--kubernetes-version")
    content = new_config(
        name=name,
        control_planes=inventory.control_planes if inventory else _hosts(control_plane or ["cp-1"], "--control-plane"),
        workers=inventory.workers if inventory else _hosts(worker or [], "--worker"),
        version=version,
        ssh_user=ssh_user,
        ssh=inventory.ssh if inventory else None,
        bundle=bundle and seen_from(file, bundle),
        network=network,
        pod_subnet=pod_subnet,
    ).encode()
    spec, findings = read_spec(file, content)
    findings += check_spec(spec, spec.version, knowledge, date.today()) if spec else []
    findings += untested_install(spec.version) if spec and spec.version else []
    if faults := [f"{fault.message} ({fault.fix})" for fault in findings if fault.severity is Severity.BLOCKER]:
        raise typer.BadParameter("\n".join(faults))
    if spec and spec.version and spec.version not in INSTALLED:
        message = f"installs need {INSTALLED.first} or newer; for a cluster that runs already, use `kubewright adopt`"
        raise typer.BadParameter(message, param_hint="--kubernetes-version")
    if not force:
        require_absent(file)
    with file.open("wb" if force else "xb") as stream:
        stream.write(content)
    if inventory and inventory.left_out:
        message = f"not among the control planes or the workers, so left out: {', '.join(inventory.left_out)}"
        fix = "add any that is to be a node; a separate etcd goes under `etcd.external` in the ClusterConfiguration"
        findings.append(finding("inventory-hosts-left-out", message, fix, file=str(from_inventory)))
    findings += [*routed_doubts(spec), *network_chart_findings(spec)] if spec else []
    advice = "Next" if control_plane or inventory else "Put your own hosts in it, then"
    text = f"Wrote {file}. {advice}: {dry_run_of(file)}"
    if network == "routed":
        text += f"\n{_ROUTED}"
    elif not kubernetes_version and minor != knowledge.newest_minor:
        text += f"\nKubernetes {minor} is the newest release that {network} is known to support."
    finish_with(output, Report(text, findings, {"file": str(file)}))


def _hosts(texts: list[str], flag: str) -> list[str]:
    from bootstrap.config.hosts import expand_hosts

    try:
        return expand_hosts(" ".join(texts))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None


def _newest_minor(network: str, knowledge: "Knowledge") -> Minor:
    from bootstrap.knowledge.network_charts import NETWORK_CHARTS

    chart, minor = NETWORK_CHARTS.get(network), knowledge.newest_minor
    return min(minor, max(row.newest for row in chart.table.rows)) if chart and chart.table else minor


def _version(text: str, knowledge: "Knowledge") -> Version | str:
    """What is neither a version nor a known minor is left for the config reader to judge."""
    with suppress(ValueError):
        return Version.parse_printed(text)
    with suppress(ValueError):
        return knowledge.newest_patch(Minor.parse(text)) or text
    return text
