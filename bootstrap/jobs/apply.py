"""`apply` and `upgrade`: choose the versions, read what only these need, then check and plan."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bootstrap.artifacts.addon_images import addon_images_at_hand
from bootstrap.artifacts.bundle.contents import etcd_patches
from bootstrap.artifacts.charts import with_charts_rendered
from bootstrap.artifacts.needs import Needs, has_many_hosts, registry, with_tools_at_hand
from bootstrap.artifacts.registries import registry_credentials
from bootstrap.artifacts.source import Source
from bootstrap.config.recipients import recipients_of
from bootstrap.config.spec import Spec
from bootstrap.core.api import ApiError, get_json
from bootstrap.core.architectures import ARCHITECTURES
from bootstrap.core.findings import Blocked, Finding
from bootstrap.core.versions import Version
from bootstrap.jobs.api_dry_run import try_api_writes
from bootstrap.jobs.check_and_plan import plan_change
from bootstrap.jobs.drift import find_drift
from bootstrap.jobs.gates import try_gates
from bootstrap.jobs.releases import check_owners, read_release
from bootstrap.jobs.targets import route
from bootstrap.knowledge.base import ImageTags
from bootstrap.model.affected_hosts import releases_for
from bootstrap.model.change import Change, Supplies
from bootstrap.model.host.packages import package_files
from bootstrap.model.host_settings import questions
from bootstrap.model.port_checks import ports_to_check, webhook_targets
from bootstrap.model.registry_redirects import redirects_to_check
from bootstrap.model.roster import Roster, make_roster
from bootstrap.model.runtime_upgrade import drains_nodes
from bootstrap.plan.binaries import is_installed
from bootstrap.plan.goals import Apply, Goal, Upgrade
from bootstrap.plan.steps import Plan
from bootstrap.probe.api import SshApi
from bootstrap.probe.facts import Facts
from bootstrap.probe.gather_facts import check_ports
from bootstrap.probe.host_settings import read_settings
from bootstrap.probe.packages import simulate_installs
from bootstrap.probe.redirects import check_redirects
from bootstrap.probe.ssh.pool import Connections
from bootstrap.probe.workloads import Workloads, parse_workloads, read_workloads
from bootstrap.scan import scan_cluster
from bootstrap.scan.crds import is_crd


def plan_apply(spec: Spec, facts: Facts, connections: Connections, source: Source, goal: Apply | Upgrade) -> Plan:
    """The two differ only in where the target version comes from. Raises Blocked."""
    version, hops, notes = route(spec, make_roster(spec, facts), source, goal)
    spec = with_charts_rendered(spec, source, (version, *hops)[-1], _added_apis(spec, facts, connections, source))
    change = change_for(spec, facts, source, goal, version, hops)
    if facts.cluster and spec.charts:
        api = SshApi(connections, change.roster.api_urls)
        change = replace(change, releases={str(chart): read_release(api, chart) for chart in spec.charts})
    drift, drifted = find_drift(change, connections, isinstance(goal, Apply) and goal.prune)
    change = replace(change, drift=drift)
    # A host gets only the logins of the registries that the file names or its pods use.
    needs_pods = drains_nodes(change) or change.supplies.credentials
    with ThreadPoolExecutor() as pool:
        ports = pool.submit(check_ports, connections, ports_to_check(change))
        redirects = pool.submit(check_redirects, connections, redirects_to_check(change))
        scanned = pool.submit(_scan, change, connections)
        refused = pool.submit(lambda: simulate_installs(connections, _package_installs(change, source)))
        settings = pool.submit(read_settings, connections, questions(change))
        workloads = gather_workloads(change, connections) if needs_pods else None
        facts = replace(facts, workloads=workloads, port_checks=ports.result(), redirects=redirects.result())
        facts = replace(facts, refused_packages=refused.result(), host_settings=settings.result())
    webhooks = check_ports(connections, webhook_targets(replace(change, facts=facts)))
    change = replace(change, facts=replace(facts, port_checks={**facts.port_checks, **webhooks}))
    plan = plan_change(change, goal)
    tried = (*check_owners(change, connections), *try_api_writes(change, plan, connections))
    gates = try_gates(change, plan, connections)
    return replace(plan, findings=(*notes, *plan.findings, *drifted, *tried, *gates, *scanned.result()))


def change_for(
    spec: Spec, facts: Facts, source: Source, goal: Goal, version: Version, hops: tuple[Version, ...]
) -> Change:
    spec, roster = with_tools_at_hand(spec, source.tools()), make_roster(spec, facts)
    names = {host.address: host.name for host in roster.hosts}
    only = goal.only_workers if isinstance(goal, Upgrade) else None
    workers = None if only is None else frozenset(names.get(worker, worker) for worker in only)
    tags = {release: source.image_tags(release) for release in (version, *hops)}
    supplies = supplies_for(spec, source.kind == "online", tags)
    supplies = replace(supplies, addon_images=addon_images_at_hand(spec, source), recipients=recipients_of(spec))
    if has_many_hosts(spec):
        supplies = replace(supplies, registry=frozenset(_registry_architectures(roster, source)))
    if source.kind == "bundle":
        patches = etcd_patches(spec, source.knowledge, hops, list(ARCHITECTURES.values())).images
        static = any(tool.name == "containerd-static" for tool in source.tools())
        held = not patches or any(map(source.holds, patches))
        supplies = replace(supplies, etcd_patches=held, static_containerd=static)
    reboot = goal.reboot if isinstance(goal, Upgrade) else None
    return Change(spec, facts, roster, source.knowledge, supplies, version, hops, workers, reboot)


def _registry_architectures(roster: Roster, source: Source) -> Iterator[str]:
    for program in {registry(host.facts.arch) for host in roster.hosts if host.control_plane}:
        if source.holds(program) or (source.kind == "online" and not source.check(Needs.of([program]))):
            yield program.arch


def supplies_for(spec: Spec, online: bool, tags: Mapping[Version, ImageTags]) -> Supplies:
    ca_file = spec.cluster.mirrors.ca_file
    return Supplies(online, tags, ca_file.read_text() if ca_file else None, registry_credentials(spec))


def gather_workloads(change: Change, connections: Connections) -> Workloads | None:
    if not change.facts.cluster:
        return None
    return parse_workloads(read_workloads(SshApi(connections, change.roster.api_urls)))


def _added_apis(spec: Spec, facts: Facts, connections: Connections, source: Source) -> list[str]:
    """What the cluster serves beyond Kubernetes' own groups, which Helm knows. A chart may ask for them."""
    if not (facts.cluster and spec.charts):
        return []
    api, built_in, names = (
        SshApi(connections, make_roster(spec, facts).api_urls),
        source.knowledge.built_in_groups(),
        [],
    )
    with suppress(ApiError):
        groups = (group for group in get_json(api, "/apis").get("groups", ()) if group["name"] not in built_in)
        for name in (version["groupVersion"] for group in groups for version in group["versions"]):
            names.append(name)
            # An aggregated API may be down.
            with suppress(ApiError):
                names += {f"{name}/{listed['kind']}" for listed in get_json(api, f"/apis/{name}").get("resources", ())}
    return names


def _package_installs(change: Change, source: Source) -> dict[tuple[str, Version], dict[str, Path]]:
    """A file that cannot be had is reported with the plan's other needs."""
    installs = {}
    for host in change.roster.hosts:
        for release in releases_for(change, host):
            if (files := package_files(host, release)) and not is_installed(host, release):
                with suppress(Blocked):
                    installs[host.address, release] = {file.name: source.file(file).path for file in files}
    return installs


def _scan(change: Change, connections: Connections) -> list[Finding]:
    if not change.facts.cluster or change.roster.version is None:
        return []
    new_minor = change.target.branch != change.roster.version.branch
    if not new_minor and not any(is_crd(addon.ref) for addon in change.spec.addons):
        return []
    api = SshApi(connections, change.roster.api_urls)
    findings = scan_cluster(api, change.target.branch, change.knowledge, change.spec.addons)
    return [item for item in findings if new_minor or item.id == "crd-stored-version-dropped"]
