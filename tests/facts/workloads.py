"""Written, not recorded: objects in the form that the API lists them in, to add to a recording's workloads."""

from bootstrap.probe.pods import REQUIRED

HOSTNAME = "kubernetes.io/hostname"
BUSYBOX = "lab.test/busybox:1"


def pod(app, node, number=0, *, namespace="default", ready=True, owner="ReplicaSet", container=None, **spec):
    owners = [{"apiVersion": "apps/v1", "kind": owner, "name": app, "controller": True}] if owner else []
    return {
        "metadata": {
            "name": f"{app}-{node}-{number}",
            "namespace": namespace,
            "labels": {"app": app},
            "ownerReferences": owners,
        },
        "spec": {"nodeName": node, "containers": [{"image": BUSYBOX, **(container or {})}], **spec},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]},
    }


def of(app):
    return {"matchLabels": {"app": app}}


def budget(app, name=None, *, namespace="default", expected=0, **spec):
    return {
        "metadata": {"name": name or app, "namespace": namespace},
        "spec": {"selector": of(app), **spec},
        "status": {"expectedPods": expected},
    }


def affinity(kind, app, key=HOSTNAME, **term):
    return {kind: {REQUIRED: [{"labelSelector": of(app), "topologyKey": key, **term}]}}


def spread(app, key=HOSTNAME, **more):
    return [{"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": of(app), **more}]


def only_on(*nodes):
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": list(nodes)}]}]}


def local_volume(claim, node, namespace="default"):
    spec = {"claimRef": {"namespace": namespace, "name": claim}, "nodeAffinity": {"required": only_on(node)}}
    return {"metadata": {"name": f"{namespace}-{claim}"}, "spec": spec}


def mounting(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]


def webhook(service, resource="pods", *, group="", operation="CREATE", namespace="default", **more):
    hook = {
        "name": f"{service}.example.test",
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": namespace, "name": service}},
        "rules": [{"operations": [operation], "apiGroups": [group], "resources": [resource]}],
    }
    return {"metadata": {"name": service}, "webhooks": [hook | more]}


def endpoints(service, pods, namespace="default"):
    def endpoint(item):
        target = {"kind": "Pod", "namespace": namespace, "name": item["metadata"]["name"]}
        return {"conditions": {"ready": item["status"]["conditions"][0]["status"] == "True"}, "targetRef": target}

    labels = {"kubernetes.io/service-name": service}
    return {
        "metadata": {"name": service, "namespace": namespace, "labels": labels},
        "endpoints": [*map(endpoint, pods)],
    }
