"""Does to a config file what a finding's "Merge into" asks of the operator."""

import yaml

from bootstrap.config.dump import dump
from bootstrap.config.kinds import header


def merged(config, lines):
    documents = {each["kind"]: each for each in yaml.safe_load_all(config)}
    for each in yaml.safe_load_all(lines):
        if "kind" in each:
            documents[each["kind"]] = _merge(documents.get(each["kind"]), each)
    return dump(*documents.values())


def say(lab, kind="ClusterConfiguration", **fields):
    head = {"apiVersion": "kubewright/v1", "kind": kind} if kind == "Cluster" else header(kind)
    lab.config.write_text(merged(lab.config.read_text(), dump(head | fields)))


def flags(**values):
    return {"extraArgs": [{"name": name.replace("_", "-"), "value": value} for name, value in values.items()]}


def _merge(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merge(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return [each for each in old if _name(each) not in map(_name, new)] + new
    return new


def _name(entry):
    return entry.get("name") if isinstance(entry, dict) else entry
