"""One tree of settings, written in any of the ways that TOML allows."""

import json

from hypothesis import strategies as st

from bootstrap.plan.runtimes.toml_file import dotted

SHIM = "io.containerd.runc.v2"
_RUNTIME = {
    "cni": {"bin_dir": "/theirs", "conf_dir": "/theirs.d", "max_conf_num": 2},
    "containerd": {"runtimes": {"runc": {"runtime_type": SHIM, "options": {"SystemdCgroup": False, "Root": "/r"}}}},
}
_REGISTRY = {"registry": {"config_path": "/certs"}}
_OLD = _RUNTIME | _REGISTRY | {"sandbox_image": "theirs:1", "stream_server_port": "1"}
PLUGINS = {
    1: {"cri": _OLD, "opt": {"path": "/o"}},
    2: {"io.containerd.grpc.v1.cri": _OLD, "io.containerd.internal.v1.opt": {"path": "/o"}},
    3: {
        "io.containerd.cri.v1.runtime": _RUNTIME,
        "io.containerd.cri.v1.images": _REGISTRY | {"pinned_images": {"sandbox": "theirs:1"}},
    },
}


def _value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dotted((name,))} = {_value(item)}" for name, item in value.items()) + "}"
    return json.dumps(value)


def _pruned(random, tree):
    kept = {name: item for name, item in tree.items() if random.random() > 0.2}
    return {name: _pruned(random, item) if isinstance(item, dict) else item for name, item in kept.items()}


def _lines(random, tree, path, below, sections):
    lines = []
    for name, item in tree.items():
        key = (*below, name)
        style = random.choice(["table", "table", "table", "dotted", "inline"]) if isinstance(item, dict) else "inline"
        if style == "inline":
            lines.append(f"{dotted(key)} = {_value(item)}  # note {len(sections)}.{len(lines)}")
        elif style == "dotted" or below:
            lines += _lines(random, item, path, key, sections)
        elif (own := _lines(random, item, (*path, name), (), sections)) or random.random() > 0.5:
            sections.append(["# a table", f"[{dotted((*path, name))}]", *own])
    return lines


def text(random, version, **top):
    tree = ({"version": version} if version > 1 else {}) | top | _pruned(random, {"plugins": PLUGINS[version]})
    sections = []
    lines = _lines(random, tree, (), (), sections)
    random.shuffle(sections)
    newline = random.choice(["\n", "\r\n"])
    return newline.join(lines + [line for section in sections for line in section]) + random.choice(["", newline])


def files(random, release, folder="/etc/containerd"):
    version = random.choice([1, 2] if release.major == 1 else [1, 2, 3])
    if random.random() > 0.5:
        return {f"{folder}/config.toml": text(random, version)}
    return {
        f"{folder}/config.toml": text(random, version, imports=["more.toml"]),
        f"{folder}/more.toml": text(random, version),
    }


randoms = st.randoms(use_true_random=True)
