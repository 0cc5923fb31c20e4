"""The address by which the nodes find the API."""

import shlex
from collections.abc import Iterator

from bootstrap.checks.registry import check
from bootstrap.checks.topics.firewall import ANSWERS, plan_opens_ports
from bootstrap.core.findings import Finding, finding
from bootstrap.knowledge import behaviours
from bootstrap.model.affected_hosts import in_cluster
from bootstrap.model.change import Change
from bootstrap.model.host.certificates import is_served_as
from bootstrap.model.host.etc_hosts import hosts_files
from bootstrap.model.port_checks import endpoint_address, own_endpoint
from bootstrap.probe.host import ADMIN, SERVING
from playbooks.module_utils.kw_kube import KUBE_VIP

# cloud-init's templates for /etc/hosts all name this setting in their opening comment.
CLOUD_INIT = "manage_etc_hosts"
LOGINS = ("anonymous-auth", "enable-bootstrap-token-auth")
SIGNERS = {"bootstrapsigner", "bootstrap-signer-controller"}


@check
def more_control_planes_have_an_endpoint(change: Change) -> Iterator[Finding]:
    """kubeadm adds no control plane to a cluster that was made without a controlPlaneEndpoint."""
    if change.stored and not change.stored.get("controlPlaneEndpoint"):
        for host in (host for host in change.roster.joining if host.control_plane):
            fix = (
                "list it under workers; or first give the cluster an endpoint, "
                "in kubeadm-config, cluster-info, the kubeconfigs and the API server's certificate"
            )
            yield finding("endpoint-missing", "the cluster has no controlPlaneEndpoint", fix, host=host.address)


@check
def endpoint_is_in_the_certificate(change: Change) -> Iterator[Finding]:
    """A joining host refuses an API server whose certificate does not have the endpoint's name."""
    name = endpoint_address(change)[0]
    for host in change.roster.control_planes if change.roster.joining and change.endpoint else ():
        if SERVING in host.facts.certificates and not is_served_as(host, name):
            message = f"the endpoint {name} is not among the names in {SERVING}"
            fix = "add it to apiServer.certSANs, and issue that certificate anew; or correct controlPlaneEndpoint"
            yield finding("endpoint-not-in-certificate", message, fix, host=host.address)


@check
def endpoint_answers(change: Change) -> Iterator[Finding]:
    """An init or join waits for minutes, and fails, on a controlPlaneEndpoint that leads nowhere."""
    planes = [host for host in in_cluster(change) if host.control_plane]
    pods = (pod for host in planes[:1] for pod in host.facts.static_pods)
    comes_later = change.installing and any(word in pod.image for pod in pods for word in ("kube-vip", "keepalived"))
    comes_later |= change.installing and bool(change.spec.cluster.virtual_ip)
    for host in change.roster.joining:
        for name, port in own_endpoint(change, host):
            answer = change.facts.port_checks.get((host.address, name, port), "open")
            direct = any(name == plane.ip for plane in planes) and port == change.spec.api_port
            if answer == "open" or (answer != "unresolved" and (comes_later or (direct and change.installing))):
                continue
            # A balancer may refuse while it has no backend; a name may lead to a host whose port the plan opens.
            closed_for_now = (
                answer != "unresolved" and not direct and name[:1].isalpha() and any(map(plan_opens_ports, planes))
            )
            message = f"it cannot reach the controlPlaneEndpoint {change.endpoint}: {ANSWERS[answer]}"
            fix = "have that address lead to the control planes; or leave controlPlaneEndpoint out of a new cluster"
            yield finding(
                "endpoint-unreachable",
                message,
                fix,
                host=host.address,
                harmless=change.installing and (answer == "refused" or closed_for_now),
            )


@check
def tokens_let_hosts_join(change: Change) -> Iterator[Finding]:
    """A joining host reads cluster-info anonymously, needs it signed, and then logs in with a bootstrap token."""
    if len(change.roster.joining) <= change.installing:
        return
    for section in ("apiServer", "controllerManager"):
        for index, flag in enumerate(change.spec.get("ClusterConfiguration", section, "extraArgs", default=())):
            name, value = flag["name"], flag.get("value", "")
            if section == "apiServer" and name in LOGINS and value.lower() in ("false", "f", "0"):
                fix = "take that flag out until every host has joined"
            elif name == "controllers" and SIGNERS.isdisjoint(value.split(",")):
                fix = "add bootstrapsigner to it: `*` leaves that one out"
            else:
                continue
            place = change.spec.at("ClusterConfiguration", section, "extraArgs", index, "name")
            yield finding("join-tokens-refused", f"no host can join with --{name}={value}", fix, **place)


@check
def kube_vip_has_rights(change: Change) -> Iterator[Finding]:
    """From 1.29 admin.conf gets its rights through the endpoint, so a kube-vip that uses it never brings that up."""
    needs_super_admin = change.installing and change.target in behaviours.KUBEADM_SUPER_ADMIN_CONF
    for host in change.roster.joining[:1] if needs_super_admin else ():
        for pod in (pod for pod in host.facts.static_pods if "kube-vip" in pod.image and pod.name != KUBE_VIP.stem):
            volumes = (entry for entry in pod.manifest["spec"].get("volumes") or () if isinstance(entry, dict))
            if any((volume.get("hostPath") or {}).get("path") == ADMIN for volume in volumes):
                edit = r"""s,(\bpath"?: *["']?/etc/kubernetes/)admin,\1super-admin,"""
                message = f"{pod.path} mounts admin.conf; it needs super-admin.conf until the init is done"
                yield finding(
                    "kube-vip-admin-conf",
                    message,
                    shlex.join(["sed", "-i", "-E", edit, pod.path]),
                    host=host.address,
                    harmless=change.target in behaviours.KUBEADM_INIT_USES_LOCAL_API,
                )


@check
def etc_hosts_is_kept(change: Change) -> Iterator[Finding]:
    """cloud-init rewrites /etc/hosts at every boot, from a template that Kubewright has not found to edit."""
    for host in in_cluster(change) if change.endpoint_name else ():
        if CLOUD_INIT in host.facts.files.get("/etc/hosts", "") and len(hosts_files(host)) == 1:
            message = f"cloud-init manages /etc/hosts, so the line for {change.endpoint_name} is lost at the next boot"
            fix = f"sed -i '/^ *- *update.etc.hosts/d' /etc/cloud/cloud.cfg && sed -i '/^#.*{CLOUD_INIT}/d' /etc/hosts"
            yield finding("etc-hosts-managed", message, fix, host=host.address)
