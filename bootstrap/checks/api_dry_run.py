"""The API server's answers to a dry-run of the plan's writes. Only what the run cannot get past blocks."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from bootstrap.checks.proof import replaces_leftovers
from bootstrap.config.settings import CLUSTER
from bootstrap.core.findings import Finding, finding
from bootstrap.core.text import masked, printable
from bootstrap.model.change import Change
from bootstrap.model.settings.difference import changed_in_run
from bootstrap.model.upgrade_progress import control_plane_stops
from bootstrap.probe.api_requests import Answer, Answers, Request

WORKLOADS = {"Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Job", "CronJob", "Pod"}
RBAC = {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
IGNORED_BY_ADMISSION = WORKLOADS | RBAC | {"Service", "Secret", "Ingress", "NetworkPolicy", "PodDisruptionBudget"}
LIMITS = {"ResourceQuota", "LimitRange"}
LONGEST_MESSAGE = 600

_QUOTA = re.compile(r"(?:exceeded|failed) quota: [^\s,:]+")
_WEBHOOK = re.compile(r'admission webhook "[^"]+" denied the request')
_POLICY = re.compile(r"ValidatingAdmissionPolicy '[^']+'(?: with binding '[^']+')? denied request")
_CALL = re.compile(r'failed calling webhook "[^"]+"')
_NO_DRY_RUN = re.compile(r'admission webhook "[^"]+" does not support dry run')
# A server-side apply answers these with 500. The last is for a value that its type refuses, such as bad base64.
_SCHEMA = re.compile(r"failed to create typed patch object|field not declared in schema|unable to convert unstructured")
_IMMUTABLE = re.compile(r"field is immutable|cannot change roleRef|updates to statefulset spec")
_BROKEN_WEBHOOK = re.compile(r'x509: |service "[^"]+" not found')


def dry_run_findings(
    change: Change, answers: Answers, known: Sequence[Finding], *, rehearsed: bool = False
) -> Iterator[Finding]:
    """`known`: the plan's other findings, which are not repeated. A `rehearsed` server has the plan's flags already."""
    if not answers:
        return
    judge = _Judge(change, answers, rehearsed)
    told = {item.id for item in known}
    dead = [item.message for item in known if item.id == "webhook-no-backend"]
    for request, answer in answers.items():
        hook = call[0].split('"')[1] if (call := _CALL.search(answer.message)) else None
        repeated = "violates PodSecurity" in answer.message and "system-pods-refused" in told
        if request.verb != "list" and not repeated and not any(f" {hook} " in message for message in dead):
            yield from judge.findings(request, answer)
        # A rehearsal stores its writes, so later ones have met them. These are not in force there, or not at once.
        pending = not rehearsed or request.ref.group in ("admissionregistration.k8s.io", "apiregistration.k8s.io")
        if request.line is not None and not answer.unchanged and pending:
            judge.earlier.append(request)


class _Judge:
    def __init__(self, change: Change, answers: Answers, rehearsed: bool) -> None:
        self._answers = answers
        self.earlier: list[Request] = []
        """The add-ons so far that the run creates or changes."""
        self._flags = [key[-1] for key in changed_in_run(change)[CLUSTER] if key[0] == "apiServer" and not rehearsed]
        self._upgrades_api = bool(control_plane_stops(change)) and not rehearsed
        self._built_in = change.knowledge.built_in_groups()

    def findings(self, request: Request, answer: Answer) -> Iterator[Finding]:
        place: dict[str, Any] = {"object": request.ref}
        if request.line is not None:
            place |= {"file": request.file, "line": request.line}
        if cause := self._why_untried(request, answer):
            yield finding("api-write-untried", f"not tried, as {cause}", **place)
        elif not _passes(request, answer):
            doubt = self._why_it_may_pass(request, answer)
            message = f"the API server refuses to {request.purpose}: {_said(request, answer)}"
            message += f". The run may get past that, as {doubt}" if doubt else ""
            yield finding("api-write-refused", message, _fix(request, answer), harmless=doubt, **place)

    def _why_untried(self, request: Request, answer: Answer) -> str | None:
        text = answer.message
        if _passes(request, answer):
            judges = (addon for addon in self._in_scope(request) if _judges_writes(addon))
            judge = None if answer.unchanged else next(judges, None)
            return f"{judge.ref} comes first in this plan, and may refuse it" if judge else None
        if needed := self._comes_first(request, answer):
            return f"it needs {needed.ref}, which comes first in this plan"
        if unsupported := _NO_DRY_RUN.search(text):
            return f"the {unsupported[0]}"
        if "exceeded quota" in text and (request.replaces_a_pod or replaces_leftovers(request, self._answers)):
            return "its quota has room only once the old one is gone"
        if request.line is None and 'serviceaccount "default" not found' in text:
            return "the controller manager has yet to create the default ServiceAccount"
        if answer.status == 0:
            return _shortened(text)
        denied = answer.status != 429 and (_WEBHOOK.search(text) or _POLICY.search(text))
        if denied or (request.verb != "evict" and _CALL.search(text)) or _SCHEMA.search(text):
            return None
        unauthorized = request.user and re.search(r"cannot (impersonate|create) resource", text)
        passing = answer.status in (401, 429) or answer.status >= 500 or "status unknown for quota" in text
        if passing or unauthorized or request.verb == "evict":
            return f"the API server gave no final answer: {_said(request, answer)}"
        return None

    def _comes_first(self, request: Request, answer: Answer) -> Request | None:
        """The namespace, the definition or whatever else the answer says is missing."""
        ref = request.ref
        for addon in self.earlier:
            spec = addon.body.get("spec")
            match addon.ref.kind, spec:
                case "CustomResourceDefinition", {"group": group, "names": {"kind": kind}}:
                    if (group, kind) == (ref.group, ref.kind) and not _QUOTA.search(answer.message):
                        return addon
                case "APIService", {"group": group} if group == ref.group:
                    return addon
            if f'{addon.ref.kind.lower()}s "{addon.ref.name}" not found' in answer.message:
                return addon
        return None

    def _why_it_may_pass(self, request: Request, answer: Answer) -> str | None:
        text = answer.message
        changes_api = request.line is not None and (self._flags or self._upgrades_api)
        if not answer.served:
            if request.ref.group in self._built_in:
                return "this plan changes the API server first" if changes_api else None
            return "another add-on may install its CRD" if self._installs_crds() else None
        if _CALL.search(text) and not _BROKEN_WEBHOOK.search(text):
            return "the webhook may be back by then"
        if _QUOTA.search(text):
            lifting = [addon for addon in self._in_scope(request) if addon.ref.kind in LIMITS]
        elif _WEBHOOK.search(text) or _CALL.search(text):
            # A webhook may look at any other object.
            lifting = self.earlier
        elif " is forbidden: " in text:
            lifting = [addon for addon in self.earlier if addon.ref.kind not in IGNORED_BY_ADMISSION]
        elif "already allocated" in text:
            lifting = [addon for addon in self.earlier if addon.ref.kind == request.ref.kind]
        else:
            return "this plan changes the API server first" if changes_api and not _IMMUTABLE.search(text) else None
        if any("admission" in flag for flag in self._flags):
            return "this plan changes the API server's admission flags first"
        return f"this plan applies {lifting[0].ref} first" if lifting else None

    def _in_scope(self, request: Request) -> Iterator[Request]:
        namespace = request.ref.namespace or "default"
        for addon in self.earlier:
            if addon.ref.kind not in LIMITS or (addon.ref.namespace or "default") == namespace:
                yield addon

    def _installs_crds(self) -> bool:
        """An operator may do so as it starts, or for a custom resource. The run waits three minutes for a CRD."""
        addons = [request for request in self._answers if request.line is not None]
        changing = [addon for addon in addons if not self._answers[addon].unchanged]
        rights = " ".join(str(addon.body) for addon in addons if addon.ref.kind in RBAC)
        allowed = re.search(r"customresourcedefinitions|apiextensions|cluster-admin|'apiGroups': \['\*'", rights)
        return any(
            allowed if addon.ref.kind in WORKLOADS else addon.ref.group not in self._built_in
            for addon in changing
            if self._answers[addon].served
        )


def _judges_writes(addon: Request) -> bool:
    return addon.ref.kind in LIMITS or addon.ref.group == "admissionregistration.k8s.io"


def _passes(request: Request, answer: Answer) -> bool:
    if 200 <= answer.status < 300:
        return True
    if _WEBHOOK.search(answer.message) or _POLICY.search(answer.message):
        return False
    if request.verb == "evict":
        # Admission comes before the budgets, which the drain simulation judges.
        return answer.status == 404 or bool(re.search(r"(?i)disruption ?budget", answer.message))
    return request.verb == "create" and answer.status == 409


def _said(request: Request, answer: Answer) -> str:
    """The API server's words, without the objects that it quotes, and without any value of a Secret."""
    if not answer.served:
        return f"it does not serve {printable(request.ref.api_version)} {printable(request.ref.kind)}"
    text = answer.message
    if request.ref.kind == "Secret":
        sources = [match[0] for form in (_QUOTA, _WEBHOOK, _POLICY, _CALL, _SCHEMA) if (match := form.search(text))]
        fields = [f"{cause['field']} is not valid" for cause in answer.causes if cause.get("field")]
        missing = re.findall(r'^namespaces "[^"]+" not found', text)
        known = ", ".join([*missing, *sources, *fields]) or f"status {answer.status}"
        return _shortened(known) + " (its own words may quote the Secret, and are not shown)" * (not missing)
    if " is invalid: " in text and answer.causes and not _WEBHOOK.search(text):
        causes = (f"{cause.get('field')}: {cause.get('message')}" for cause in answer.causes)
        text = "; ".join(re.sub(r"(?s)Invalid value: [\w.&*\[\]]*[{(].*[})]: ", "", cause) for cause in causes)
    return _shortened(re.sub(r'^\S+ "[^"]*" is forbidden: ', "", text))


def _shortened(text: str) -> str:
    line = printable(masked(" ".join(text.split())))
    return line if len(line) <= LONGEST_MESSAGE else f"{line[:LONGEST_MESSAGE]}…"


def _fix(request: Request, answer: Answer) -> str:
    text, addon = answer.message, request.line is not None
    if not answer.served:
        return "add its CustomResourceDefinition to the file, or correct apiVersion and kind"
    if quota := _QUOTA.search(text):
        where = f"{request.ref.namespace or 'default'}/{quota[0].split()[-1]}"
        if quota[0].startswith("failed"):
            return f"add a LimitRange with default resources beside the ResourceQuota {where}, or remove that quota"
        return f"raise the ResourceQuota {where}, or remove it"
    if _CALL.search(text):
        return "repair that webhook, or set its failurePolicy to Ignore"
    if _WEBHOOK.search(text) or " is forbidden: " in text:
        return f"{'correct the add-on, or ' * addon}exempt this request from the policy or webhook that refuses it"
    if _IMMUTABLE.search(text) and addon:
        return "keep that field as the cluster has it; or delete the object, and the run creates it anew"
    if text.startswith("namespaces "):
        return "add that Namespace to the file"
    return "correct the add-on" if addon else "correct the object in the cluster, or delete it if it can be made anew"
