"""The pods that Pod Security's `baseline` would refuse, once it is the default."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bootstrap.config.hardening import exempt_namespaces
from bootstrap.config.spec import Spec
from bootstrap.core.documents import mapping_in
from bootstrap.core.findings import Finding, ObjectRef, finding
from bootstrap.core.text import printable
from bootstrap.model.network_plugins import entries, field
from bootstrap.probe.api_requests import Answers, Request
from bootstrap.probe.cluster import Item

ENFORCE = "pod-security.kubernetes.io/enforce"
NAMESPACES = Request("list", ObjectRef("v1", "Namespace", None, ""))
_CAPABILITIES = """
AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT
"""


def with_own_level(spec: Spec, live: Sequence[Item]) -> set[str]:
    """The namespaces that the default does not reach."""
    listed = (*live, *(addon.data for addon in spec.objects if addon.ref.kind == "Namespace"))
    labelled = (item["metadata"] for item in listed if field(item, "metadata", "labels", ENFORCE))
    return {*exempt_namespaces(spec), *(metadata["name"] for metadata in labelled)}


def labelling(namespace: str) -> Request:
    """In a dry-run of it, the API server warns of the pods there that the level would refuse."""
    patch = {"metadata": {"labels": {ENFORCE: "baseline"}}}
    return Request("patch", ObjectRef("v1", "Namespace", None, namespace), "label it", patch)


def running_pods_pass(answers: Answers) -> Iterator[Finding]:
    for request, answer in answers.items():
        if answer.status != 200:
            message = f"its pods could not be held against Pod Security's `baseline`: {printable(answer.message)}"
            yield finding("pod-security-refuses", message, "try again", object=request.ref)
        elif pods := [text for text in answer.warnings if not text.startswith("existing pods in namespace")]:
            message = f"with `baseline`, these pods could not be replaced: {printable('; '.join(pods[:3]))}"
            fix = f"kubectl label namespace {request.ref.name} {ENFORCE}=privileged"
            yield finding("pod-security-refuses", message, fix, object=request.ref)


def exemptions_stay(admission_files: Iterable[str], namespaces: Sequence[str]) -> Iterator[Finding]:
    """`namespaces` are to have the default level. The API server tries no pods of one that is exempt now."""
    plugins = (plugin for text in admission_files for plugin in entries(mapping_in(text), "plugins"))
    exempt = {name for plugin in plugins for name in entries(plugin, "configuration", "exemptions", "namespaces")}
    for name in (name for name in namespaces if name in exempt):
        message = "it is exempt from Pod Security only while the file has its pod network's Chart"
        fix = f"kubectl label namespace {name} {ENFORCE}=privileged"
        yield finding("pod-security-refuses", message, fix, object=labelling(name).ref)


def add_ons_pass(spec: Spec, exempt: set[str]) -> Iterator[Finding]:
    """The API server accepts such a workload, and refuses its pods later."""
    for addon in spec.objects:
        owner = field(addon.data, "spec", "jobTemplate") or addon.data
        pod = field(owner, "spec") if addon.ref.kind == "Pod" else field(owner, "spec", "template", "spec")
        namespace = addon.ref.namespace or "default"
        built_in = addon.ref.group in ("", "apps", "batch") and isinstance(pod, Mapping)
        if built_in and namespace not in exempt and (used := sorted(set(_beyond_baseline(pod)))):
            message = f"Pod Security's `baseline` would refuse its pods, for {', '.join(used)}"
            fix = f"add the Namespace {namespace} before it, with the label `{ENFORCE}: privileged`"
            yield finding("pod-security-refuses", message, fix, object=addon.ref, **addon.at())


def _beyond_baseline(pod: Mapping[str, Any]) -> Iterator[str]:
    """The controls that add-ons usually break."""
    yield from (name for name in ("hostNetwork", "hostPID", "hostIPC") if pod.get(name))
    yield from ("hostPath" for volume in entries(pod, "volumes") if field(volume, "hostPath"))
    for container in (*entries(pod, "containers"), *entries(pod, "initContainers")):
        yield from ["privileged"] * bool(field(container, "securityContext", "privileged"))
        yield from ("hostPort" for port in entries(container, "ports") if field(port, "hostPort"))
        added = entries(container, "securityContext", "capabilities", "add")
        yield from (str(name) for name in added if name not in _CAPABILITIES.split())
