"""What the kubelet holds against its host once it has reached the runtime, which is further than a rehearsal goes."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from bootstrap.checks.registry import check
from bootstrap.checks.starting_kubelets import Config, starting_kubelets
from bootstrap.config.settings import KUBELET as KUBELET_KIND
from bootstrap.config.values import FORMS, amount
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Finding, finding
from bootstrap.model.change import Change
from bootstrap.model.host.disk_space import image_store
from bootstrap.model.roster import Host
from bootstrap.model.settings.difference import changed_in_run

KUBELET = "/var/lib/kubelet"
MIB = 1 << 20


def _numbers(listed: str) -> list[range]:
    """Of a list such as 0-3,8."""
    bounds = (part.split("-") for part in listed.split(",")) if FORMS["cpus"].fits(listed) else ()
    return [range(int(ends[0]), int(ends[-1]) + 1) for ends in bounds]


def _online(host: Host, kind: str) -> str:
    return host.facts.files.get(f"/sys/devices/system/{kind}/online", "").strip()


def _cpus(host: Host) -> str:
    return _online(host, "cpu") or f"0-{host.facts.cpus - 1}"


def _reserved(config: Config, resource: str, signal: str, capacity: int) -> Decimal:
    """The kubelet counts its hard eviction threshold as reserved."""
    amounts = [amount(_mapping(config, name).get(resource)) for name in ("kubeReserved", "systemReserved")]
    return sum(filter(None, amounts), _threshold(config, signal, capacity))


def _threshold(config: Config, signal: str, capacity: int) -> Decimal:
    merged = "evictionHard" not in config or config.get("mergeDefaultEvictionSettings")
    usual = {"memory.available": "100Mi", "nodefs.available": "10%", "imagefs.available": "15%"} if merged else {}
    threshold = str({**usual, **_mapping(config, "evictionHard")}.get(signal, "0"))
    share = Decimal(capacity) / 100 if threshold.endswith("%") else 1
    return Decimal() if threshold == "100%" else (amount(threshold.removesuffix("%")) or Decimal()) * share


def _mapping(config: Config, name: str) -> Config:
    value = config.get(name)
    return value if isinstance(value, Mapping) else {}


@check
def reservations_fit_the_host(change: Change) -> Iterator[Finding]:
    """The kubelet exits if more is reserved than the host has."""
    for host, _, config in starting_kubelets(change):
        disk = host.facts.disks.get(KUBELET)
        capacities = {
            # reservedSystemCPUs takes the place of the two amounts.
            "cpu": (0 if config.get("reservedSystemCPUs") else sum(map(len, _numbers(_cpus(host)))), ""),
            "memory": (host.facts.memory, "memory.available"),
            "ephemeral-storage": (disk.size if disk else 0, "nodefs.available"),
        }
        if config.get("localStorageCapacityIsolation") is False:
            del capacities["ephemeral-storage"]
        for resource, (capacity, signal) in capacities.items():
            if capacity and (reserved := _reserved(config, resource, signal, capacity)) > capacity:
                wanted, there = (f"{size // MIB:.0f} MiB" if signal else f"{size:g}" for size in (reserved, capacity))
                yield finding(
                    "kubelet-exceeds-host",
                    f"its kubelet will not start: it is to reserve {wanted} of {resource}, and the host has {there}",
                    f"lower kubeReserved{', evictionHard' * bool(signal)} or systemReserved; a pool can have its own",
                    host=host.address,
                )


@check
def new_thresholds_leave_the_disk_alone(change: Change) -> Iterator[Finding]:
    """A member whose free disk is below its new threshold evicts its pods at once, and admits no other."""
    # An upgrade's hosts are held to the thresholds along with what it writes.
    for host, now, config in () if change.upgrading else starting_kubelets(change):
        for signal, folder in (("nodefs.available", KUBELET), ("imagefs.available", image_store(host))):
            if now and (disk := host.facts.disks.get(folder)):
                before, after = (_threshold(settings, signal, disk.size) for settings in (now, config))
                if after > max(before, Decimal(disk.free)):
                    message = f"{folder} has {disk.free // MIB} MiB free; below {after // MIB} the kubelet evicts pods"
                    yield finding("disk-pressure", message, f"lower {signal} in evictionHard", host=host.address)


@check
def reserved_cpus_and_numa_nodes_exist(change: Change) -> Iterator[Finding]:
    """The kubelet exits if it is to reserve one that the host lacks."""
    for host, _, config in starting_kubelets(change):
        static = config.get("memoryManagerPolicy") == "Static"
        entries = (entry for entry in config.get("reservedMemory") or () if static and isinstance(entry, Mapping))
        nodes = ",".join(str(entry.get("numaNode", 0)) for entry in entries)
        for field, what, wanted, online in (
            ("reservedSystemCPUs", "CPUs", str(config.get("reservedSystemCPUs") or ""), _cpus(host)),
            ("reservedMemory", "NUMA nodes", nodes, _online(host, "node")),
        ):
            there = _numbers(online)
            if there and not all(any(w[0] in t and w[-1] in t for t in there) for w in _numbers(wanted)):
                yield finding(
                    "kubelet-exceeds-host",
                    f"its kubelet will not start: {field} names the {what} {wanted}, and the host has {online}",
                    "name only those that every host has, or use a pool for this host",
                    host=host.address,
                )


@check
def there_is_room_for_the_systems_pods(change: Change) -> Iterator[Finding]:
    """A kubelet that is full admits no pod of kube-proxy, or of the final proof."""
    for host, _, config in starting_kubelets(change):
        cores = sum(map(len, _numbers(_cpus(host))))
        limit = min(filter(None, (config.get("maxPods") or 110, (config.get("podsPerCore") or 0) * cores)))
        static = max(len(host.facts.static_pods), 4 * (host.joins and host.control_plane))
        if 0 < limit < (needed := static + change.has_kube_proxy + 1):
            message = f"its kubelet would admit {limit} pods, and Kubernetes and the final proof need {needed} there"
            yield finding("kubelet-exceeds-host", message, "raise maxPods or podsPerCore", host=host.address)


@check
def managers_can_change_their_policy(change: Change) -> Iterator[Finding]:
    """The CPU and memory managers exit on a checkpoint that was written under other settings."""
    for host, now, config in starting_kubelets(change):
        for manager, usual in (("cpu", "none"), ("memory", "None")):
            path, field = f"{KUBELET}/{manager}_manager_state", f"{manager}ManagerPolicy"
            written, wanted = mapping_in(host.facts.files.get(path, "")).get("policyName"), config.get(field) or usual
            if (field,) in changed_in_run(change)[KUBELET_KIND] and not host.joins:
                continue  # That is `setting-fixed`.
            if written and written != wanted:
                cause = f"its checkpoint is of the policy {written}, and {field} is {wanted}"
            elif not written and path in host.facts.files:
                cause = "its checkpoint is damaged"
            elif written == "Static" and now and now.get("reservedMemory") != config.get("reservedMemory"):
                cause = "its checkpoint is of another reservedMemory"
            else:
                continue
            yield finding(
                "kubelet-checkpoint-stale",
                f"its kubelet will not start: {cause}",
                f"{'drain the node, then ' * (not host.joins)}rm {path}",
                host=host.address,
                file=path,
            )


@check
def new_kubelet_ports_are_free(change: Change) -> Iterator[Finding]:
    """A member's kubelet exits, or cannot be asked for its health, on a port that is taken."""
    usual = {"port": 10250, "healthzPort": 10248, "readOnlyPort": 0}
    for host, now, config in starting_kubelets(change):
        own = {now.get(field, port) for field, port in usual.items()}
        for field in ["readOnlyPort"] if host.joins else usual:
            if (port := config.get(field)) and port not in own and port in host.facts.listening:
                message = f"something listens on port {port}, which the kubelet's {field} names"
                fix = f"choose another port, or stop it for good; `ss -ltnp sport = :{port}` names it"
                yield finding("port-in-use", message, fix, host=host.address)
