"""Faults that would stop a drain. Their objects live in one namespace."""

import json

from tests.e2e.driver import eventually
from tests.e2e.faults.fault import NODES, Fault
from tests.lab.images import BUSYBOX

NAMESPACE = "drain-fault"
SHORT_DRAINS = "upgrade:\n  drainTimeoutSeconds: 30\n"
LOCAL_DATA = "  deleteEmptyDirData: true\n"
SLEEP = ["busybox", "sleep", "1000000"]


def pod_spec(container=None, **more):
    """On cp-1, which is drained first: a run that a fault stops ends early, with no kubelet upgraded."""
    return {
        "terminationGracePeriodSeconds": 0,
        "nodeSelector": {"kubernetes.io/hostname": "cp-1"},
        "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
        "containers": [
            {"name": "app", "image": BUSYBOX, "imagePullPolicy": "Never", "command": SLEEP} | (container or {})
        ],
        **more,
    }


def item(api_version, kind, name, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, **body}


def deployment(replicas=1, **options):
    template = {"metadata": {"labels": {"app": "app"}}, "spec": pod_spec(**options)}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "app"}}, "template": template}
    return item("apps/v1", "Deployment", "app", spec=spec)


def budget(name="app", **limit):
    return item("policy/v1", "PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": "app"}}, **limit})


def apply(lab, *items):
    lab.kubectl("apply", "--filename=-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def running(*items, pods=1, ready=True):
    def have_started(lab):
        found = lab.get("pods", f"--namespace={NAMESPACE}")["items"]
        states = [
            (pod["status"]["phase"], pod["status"].get("containerStatuses", [{}])[0].get("ready")) for pod in found
        ]
        return states == [("Running", ready)] * pods

    def stage(lab):
        lab.edit("name: lab\n", f"name: lab\n{SHORT_DRAINS}")
        apply(lab, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        eventually(lambda: lab.get("serviceaccount", "default", f"--namespace={NAMESPACE}"))
        apply(lab, *items)
        eventually(lambda: have_started(lab))

    return stage


def clear(lab):
    lab.config.write_text(lab.config.read_text().replace(LOCAL_DATA, "").replace(SHORT_DRAINS, ""))
    lab.kubectl("delete", "namespace", NAMESPACE, "--ignore-not-found")


def let_data_go(lab, finding):
    assert LOCAL_DATA.strip() in finding["fix"]
    lab.edit(SHORT_DRAINS, SHORT_DRAINS + LOCAL_DATA)


def orphan_webhook(lab):
    hook = {
        "name": "gone.lab.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": "default", "name": "gone"}},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    apply(lab, {**kind, "metadata": {"name": "gone"}, "webhooks": [hook]})


def taint_all(lab):
    lab.kubectl("taint", "node", *NODES, "dedicated=lab:NoSchedule")


def untaint_all(lab):
    for node in NODES:
        lab.kubectl("taint", "node", node, "dedicated:NoSchedule-", check=False)
    lab.deploy_web()


FAULTS = [
    Fault(
        "budget that allows no eviction",
        "drain-budget",
        "cluster",
        running(deployment(), budget(minAvailable="100%")),
        stops_drain="disruption budget app does not let pod drain-fault/app-",
        tidy=clear,
    ),
    Fault(
        "budget whose replacement pod has no node",
        "drain-budget",
        "cluster",
        running(deployment(2), budget(minAvailable=1), pods=2),
        stops_drain="disruption budget app does not let pod drain-fault/app-",
        tidy=clear,
    ),
    Fault(
        "two budgets over one pod",
        "drain-budget-overlap",
        "cluster",
        running(deployment(), budget("one", maxUnavailable=1), budget("two", maxUnavailable=1)),
        tidy=clear,
    ),
    Fault(
        "unready pod under an unmet budget",
        "drain-budget-unhealthy",
        "cluster",
        running(
            deployment(container={"readinessProbe": {"exec": {"command": ["busybox", "false"]}}}),
            budget(minAvailable=1),
            ready=False,
        ),
        tidy=clear,
    ),
    Fault(
        "pod with no controller",
        "drain-bare-pod",
        "cluster",
        running(item("v1", "Pod", "stray", spec=pod_spec())),
        stops_drain="no controller",
        tidy=clear,
    ),
    Fault(
        "data in an emptyDir",
        "drain-local-data",
        "cluster",
        running(deployment(volumes=[{"name": "cache", "emptyDir": {}}])),
        let_data_go,
        stops_drain="local storage",
        tidy=clear,
    ),
    Fault(
        "fail-closed webhook whose Service is gone",
        "webhook-no-backend",
        "cluster",
        orphan_webhook,
        tidy=lambda lab: lab.kubectl("delete", "validatingwebhookconfiguration", "gone"),
    ),
    Fault(
        "a taint on every node",
        "health-job-unschedulable",
        "cluster",
        taint_all,
        tidy=untaint_all,
    ),
]
