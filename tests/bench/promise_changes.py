"""Seeded changes, drawn from what the programs say of themselves. Nothing here knows which of them are valid."""

import json
import re
from copy import deepcopy
from dataclasses import dataclass, field

from bootstrap.config.kinds import header

SHARES = {"add-on": 12, "kube-proxy": 10, "kubelet": 17, "host": 6, "control plane": 15}
"""Of 60."""
SECTIONS = {
    "kube-apiserver": ("apiServer",),
    "kube-controller-manager": ("controllerManager",),
    "kube-scheduler": ("scheduler",),
    "etcd": ("etcd", "local"),
}
# They are no settings, are for Windows, or would call out of the lab.
LEFT_OUT = re.compile(r"help|version|write-config-to|cloud-.*|kind|apiVersion|winkernel|windows.*")
PFLAG = re.compile(r"(?m)^ {2,6}(?:-\w, )?--([\w-]+)(?: (\S+))?(?:  +(.*))?((?:\n {8,}.*)*)")
ETCD_FLAG = re.compile(r"(?m)^  --([\w-]+) '(.*)'\n(.*)")
DURATION = re.compile(r"([0-9.]+(ms|s|m|h))+")
GENERATORS = (
    "configmap sample --from-literal=a=b",
    "secret generic sample --from-literal=a=b",
    "deployment sample --image=registry.k8s.io/pause:3.10 --replicas=0 --port=80",
    "cronjob sample --image=registry.k8s.io/pause:3.10 --schedule=@yearly",
    "service nodeport sample --tcp=80:8080",
    "ingress sample --rule=shop.example.test/a=web:80",
    "poddisruptionbudget sample --selector=app=none --min-available=1",
    "priorityclass sample --value=10",
    "role sample --verb=get --resource=pods",
    "rolebinding sample --role=none --user=nobody",
)
"""Of `kubectl create`. Each object is given another name."""
PORT = 10399


@dataclass
class Change:
    group: str
    program: str
    setting: str
    value: object
    document: dict
    """Merged into the file; an add-on is added to it."""
    prepare: str = ""
    undo: str = ""
    """Shell scripts for the host."""
    verdict: str = ""
    blockers: list = field(default_factory=list)
    said: str = ""
    runs: bool | None = None
    """What really happened. `how` it was found out, and the `cause` of a failure."""
    how: str = ""
    cause: str = ""

    def __str__(self):
        return f"{self.program} {self.setting}={json.dumps(self.value)}"


@dataclass
class Options:
    helps: dict
    """By program."""
    configs: dict
    """The kubelet's and kube-proxy's, as they run."""
    objects: list
    checkpoints: list


def flags_in(text):
    """Each with a value of its type, its default if it has one, and the words that its help quotes."""
    found = [(name, _typed(default), about) for name, default, about in ETCD_FLAG.findall(text)]
    for name, kind, about, more in () if found else PFLAG.findall(text):
        default = re.search(r'\(default "?(.*?)"?\)', about + more)
        zero = {"": False, "duration": "0s"}.get(kind, 0 if re.fullmatch(r"u?int\d*|float\d*", kind) else "")
        found.append((name, _typed(default[1]) if default else zero, about + more))
    words = {name: re.findall(r"""['"]([\w-]+)['"]""", about) for name, _, about in found}
    return [(name, usual, words[name]) for name, usual, _ in found if not LEFT_OUT.fullmatch(name)]


def _typed(text):
    return json.loads(text) if re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", text) else text


def leaves(data, path=()):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        if isinstance(value, dict | list):
            yield from leaves(value, (*path, key))
        elif value is not None:
            yield (*path, key), value


def other_value(random, usual, words=()):
    """Three in five are such as an operator might want."""
    if isinstance(usual, bool):
        return not usual
    if isinstance(usual, int | float):
        likely, wild = [usual * 2 or 10, usual + 1], [0, 1, -1, 2**31 - 1]
    elif DURATION.fullmatch(usual):
        likely, wild = ["45s", "3m", "2h"], ["0s", "-5s", "1ms", "2d"]
    else:
        likely, wild = [*words] or ["other"], ["Not Valid", "/nonexistent"]
    return random.choice([value for value in (likely if random.random() < 0.6 else wild) if value != usual] or wild)


def draw(random, options, count):
    makers = {"add-on": _add_on, "kube-proxy": _proxy, "kubelet": _kubelet, "host": _host, "control plane": _component}
    changes = {}
    for group, share in SHARES.items():
        wanted = len(changes) + -(-share * count // 60)
        while len(changes) < wanted:
            change = makers[group](random, options, len(changes))
            changes.setdefault((group, change.program, change.setting), change)
    return list(changes.values())


def _flag(random, options, program):
    name, usual, words = random.choice(flags_in(options.helps[program]))
    value = other_value(random, usual, words)
    return name, value if isinstance(value, str) else json.dumps(value)


def _nested(path, value):
    return {path[0]: _nested(path[1:], value)} if path else value


def _component(random, options, _):
    program = random.choices(list(SECTIONS), (3, 2, 1, 1))[0]
    name, value = _flag(random, options, program)
    section = _nested(SECTIONS[program], {"extraArgs": [{"name": name, "value": value}]})
    return Change("control plane", program, f"--{name}", value, header("ClusterConfiguration") | section)


def _field(random, options, program, kind):
    fields = (leaf for leaf in leaves(options.configs[program]) if not LEFT_OUT.fullmatch(leaf[0][0]))
    path, usual = random.choice([leaf for leaf in fields if all(isinstance(key, str) for key in leaf[0])])
    value = other_value(random, usual)
    return Change(program, program, ".".join(path), value, header(kind) | _nested(path, value))


def _proxy(random, options, _):
    return _field(random, options, "kube-proxy", "KubeProxyConfiguration")


def _kubelet(random, options, _):
    if random.random() < 0.7:
        return _field(random, options, "kubelet", "KubeletConfiguration")
    name, value = _flag(random, options, "kubelet")
    registration = {"nodeRegistration": {"kubeletExtraArgs": [{"name": name, "value": value}]}}
    return Change("kubelet", "kubelet", f"--{name}", value, header("InitConfiguration") | registration)


def _host(random, options, _):
    """Something on the host is different by the time that a harmless change restarts its kubelet."""
    document, kind = header("KubeletConfiguration") | {"maxPods": 100}, random.random()
    if kind < 0.6:
        name, value = _flag(random, options, "kubelet")
        prepare = f"echo 'KUBELET_EXTRA_ARGS=--{name}={value.replace(' ', '')}' > /etc/default/kubelet"
        setting, undo = f"/etc/default/kubelet --{name}", "rm -f /etc/default/kubelet"
    elif kind < 0.8:
        setting = random.choice([name for name in options.configs["kubelet"] if name.lower().endswith("port")])
        value, document = "taken", document | {setting: PORT}
        prepare = f"systemd-run --collect --unit=squatter python3 -m http.server --directory /var/empty {PORT}; sleep 1"
        undo = "systemctl stop squatter"
    else:
        setting, value = random.choice(options.checkpoints), random.choice(["removed", "empty", "cut short"])
        prepare = {"removed": "rm", "empty": "truncate --size=0", "cut short": "truncate --size=20"}[value]
        prepare, undo = f"cp {setting} /var/kept && {prepare} {setting}", f"mv /var/kept {setting}"
    return Change("host", "kubelet", setting, value, document, prepare, undo)


def _add_on(random, options, number):
    item = deepcopy(random.choice(options.objects))
    item["metadata"] = {"name": f"drawn-{number}"}
    item.pop("status", None)
    # The API server takes any image, though no node could pull it, and so cannot say who is right about one.
    path, usual = random.choice([leaf for leaf in leaves(item) if leaf[0] != ("kind",) and leaf[0][-1] != "image"])
    holder = item
    for key in path[:-1]:
        holder = holder[key]
    chance, value = random.random(), other_value(random, usual, [f"{usual}x"])
    if chance < 0.15:
        del holder[path[-1]]
        value = None
    else:
        holder[path[-1]] = value = [usual] if chance < 0.25 else value
    return Change("add-on", item["kind"], ".".join(map(str, path)), value, item)
