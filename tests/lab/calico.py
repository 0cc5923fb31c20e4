"""Calico's images, from its programs and Debian's. They serve VXLAN with iptables: there is no BIRD and no eBPF."""

import yaml

from tests.lab import images, parts, programs

RUNIT = ("runsv", "runsvdir", "sv", "svlogd")
CNI_PLUGINS = ("host-local", "loopback", "portmap", "tuning")
# Built without libbpf, Felix would panic as it looks for eBPF programs that an earlier Felix has left.
NO_EBPF = "FELIX_DebugSkipCTLBCleanup=true"


def publish(version):
    """Under the names that its chart and its operator ask for."""
    folder = programs.find(f"calico-{version}")

    def offer(repository, tag, files, *entrypoint, **settings):
        name = f"{repository.replace('/', '-')}-{tag}"
        image = images.built(name, lambda: files(folder) | {"tmp": None}, *entrypoint, **settings)
        images.publish(image, repository, tag)

    operator = yaml.safe_load((folder / "chart/values.yaml").read_text())["tigeraOperator"]
    offer(operator["image"], operator["version"], _operator, "operator", user="10001:10001")
    offer("calico/node", version, _node, "/sbin/start_runit", env=["SVDIR=/etc/service/enabled", NO_EBPF])
    offer("calico/cni", version, _cni, "/opt/cni/bin/install")
    offer("calico/typha", version, _typha, "calico-typha", user="999")
    offer("calico/kube-controllers", version, _controllers, "/usr/bin/wrapper", "/usr/bin/kube-controllers", user="999")
    offer("calico/pod2daemon-flexvol", version, _flexvol, "flexvol.sh")


def _operator(folder):
    return {"bin/operator": folder / "operator"}


def _node(folder):
    scripts, runit = folder / "filesystem", parts.debs("bookworm", "runit") / "usr/bin"
    tools = (folder / "mountns", parts.rootfs() / "usr/bin/ip", *(runit / name for name in RUNIT))
    files = _shell() | images.with_netfilter(*tools)
    files |= {str(path.relative_to(scripts)): path for path in scripts.rglob("*") if path.is_file()}
    return files | {"bin/calico-node": folder / "calico-node", "usr/bin/which": "/bin/busybox"}


def _cni(folder):
    """As upstream's, it brings another build of some CNI plugins, and writes it over the host's."""
    plugins = parts.debs("trixie", "containernetworking-plugins") / "usr/lib/cni"
    paths = (folder / "install", folder / "calico", *(plugins / name for name in CNI_PLUGINS))
    return {f"opt/cni/bin/{path.name}": path for path in paths} | {"opt/cni/bin/calico-ipam": "calico"}


def _typha(folder):
    return {"bin/calico-typha": folder / "calico-typha", "etc/calico/typha.cfg": folder / "typha.cfg"}


def _controllers(folder):
    names = ("kube-controllers", "check-status", "wrapper")
    return {f"usr/bin/{name}": folder / name for name in names} | {"status": None, "profiles": None}


def _flexvol(folder):
    return _shell() | {f"usr/local/bin/{name}": folder / name for name in ("flexvol", "flexvol.sh")}


def _shell():
    bash = images.with_libraries(parts.rootfs() / "usr/bin/bash")
    return images.busybox() | bash | dict.fromkeys(("bin/sh", "bin/bash"), "/usr/local/bin/bash")
