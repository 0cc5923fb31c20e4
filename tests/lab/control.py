"""Bringing a whole lab up and down, and the config file that describes it."""

import itertools
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.lab import flavours, images, kernel, mirror, nodes, packages, parts, programs, runtimes, site
from tests.lab.container import Container
from tests.lab.home import BUNDLES, LIVE, note, write
from tests.lab.machine import Machine

CONFIG = LIVE / "operator/cluster.yaml"
CLUSTER = """\
apiVersion: kubewright/v1
kind: Cluster
name: lab
ssh: {{user: ops}}
controlPlanes: [{control_planes}]
workers: [{workers}]
{bundle}mirrors:
  kubernetes: {mirror}/dl.k8s.io
  github: {mirror}/github.com
  githubRaw: {mirror}/raw.githubusercontent.com
  packages: {mirror}/pkgs.k8s.io
  helm: {mirror}/get.helm.sh
  registries: {{registry.k8s.io: "{registry}", k8s.gcr.io: "{registry}", docker.io: "{registry}"}}
versions: {{cniPlugins: {cniPlugins}, containerd: {containerd}, runc: {runc}, haproxyImage: "{haproxy}"}}
"""
CONTAINERD_IN_CONTAINERS = """\
containerd:
  plugins:
    io.containerd.grpc.v1.cri:  # nodes lack CAP_SYS_RESOURCE, AppArmor and the hugetlb controller
      restrict_oom_score_adj: true
      disable_apparmor: true
      disable_hugetlb_controller: true
"""
KUBEADM = """\
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v{version}
networking: {{podSubnet: 10.244.0.0/16}}
"""
DEBIANS_ETCD = f"etcd:\n  local: {{imageTag: {images.ETCD_TAG}}}\n"
LONG_LEASES = """\
controllerManager:  # a machine is about ten times slower than a container
  extraArgs: &leases
    - {name: leader-elect-lease-duration, value: 60s}
    - {name: leader-elect-renew-deadline, value: 50s}
scheduler: {extraArgs: *leases}
"""
NODES_IN_CONTAINERS = """\
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
oomScoreAdj: 0
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
oomScoreAdj: 0
conntrack: {maxPerCore: 0}  # the limit is the whole kernel's
"""


def config_text(control_planes, workers, version, bundle=None, *, machines=(), stock_etcd=False):
    containers = not machines or not {*control_planes, *workers} <= set(machines)
    cluster = CLUSTER.format(
        control_planes=", ".join(control_planes),
        workers=", ".join(workers),
        bundle=f"bundle: {bundle}\n" if bundle else "",
        mirror=site.MIRROR_URL,
        registry=site.REGISTRY_URL,
        haproxy=images.HAPROXY,
        **mirror.VERSIONS,
    )
    return (
        cluster
        + CONTAINERD_IN_CONTAINERS * containers
        + KUBEADM.format(version=version)
        + DEBIANS_ETCD * (not stock_etcd)
        + LONG_LEASES * any(name in machines for name in control_planes)
        + NODES_IN_CONTAINERS * containers
    )


def names(control_planes, workers):
    return [f"cp-{number + 1}" for number in range(control_planes)], [f"w-{number + 1}" for number in range(workers)]


def up(control_planes, workers, version, runtime_list=(), bundler=None, *, machines=None, stock_etcd=False):
    """Bare hosts, which take `runtime_list` in turn. `machines` has the flavour of each node with a kernel of its own.

    Returns the path of their config file.
    """
    machines, (first, rest) = machines or {}, names(control_planes, workers)
    defaults = ["none" if name in machines else "containerd" for name in first + rest]
    runtime_of = dict(zip(first + rest, itertools.cycle(runtime_list or defaults), strict=False))
    for name, runtime in runtime_of.items():
        for program in runtimes.MACHINES_ONLY.get(runtime, ()):
            if name not in machines:
                raise ValueError(f"{runtime} runs only on a machine, and {name} is none")
            programs.find(program)
    down()
    _fetch(version, runtime_of, machines)
    site.up()

    def create(name):
        if name in machines:
            Machine(name).create(runtime_of[name], machines[name], version)
        else:
            Container(name).create(runtime_of[name])

    with ThreadPoolExecutor(4) as pool:
        packed = pool.submit(bundler or partial(bundle, version, stock_etcd=stock_etcd))
        note(f"booting {', '.join(runtime_of)}")
        list(pool.map(create, runtime_of))
    write(CONFIG, config_text(first, rest, version, packed.result(), machines=machines, stock_etcd=stock_etcd))
    return CONFIG


def _fetch(version, runtime_of, machines):
    """Parts are shared, so each is made before the nodes that need it are made side by side."""
    with ThreadPoolExecutor() as pool:
        for fetched in [pool.submit(parts.rootfs), pool.submit(parts.kubernetes, version)]:
            fetched.result()
    for name, runtime in runtime_of.items():
        runtimes.layers(runtime, "trixie" if name in machines else "bookworm")
    for flavour in machines.values():
        kernel.build()
        flavours.FLAVOURS[flavour].rootfs(flavour)
    if set(machines.values()) - {"stock"}:
        packages.publish(version)
        flavours.sudo_rs()
    images.busybox_archive()


def bundle_path(*versions, stock_etcd=False):
    return BUNDLES / f"k8s-{'-'.join(versions)}{'-stock-etcd' * stock_etcd}.tar"


def bundle(*versions, stock_etcd=False, workers=0):
    """Have the product bundle these versions from the site's mirror and registry."""
    if not site.is_up():
        down()
        site.up()
        try:
            return bundle(*versions, stock_etcd=stock_etcd, workers=workers)
        finally:
            down()
    versions = [version.removeprefix("v") for version in versions]
    for version in versions:
        mirror.publish(version)
    path = bundle_path(*versions, stock_etcd=stock_etcd)
    BUNDLES.mkdir(exist_ok=True)
    # Several control planes, so that the bundle serves a lab of any shape.
    write(LIVE / "bundle.yaml", config_text(*names(3, workers), versions[0], stock_etcd=stock_etcd))
    create = ["kubewright", "bundle", "create", "-f", LIVE / "bundle.yaml", "--out", path]
    words = site.command(*create, *(f"--version={version}" for version in versions))
    subprocess.run(words, env=site.environment(), stdout=sys.stderr.fileno(), check=True)
    return path


def down():
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: host.destroy(), nodes.existing()))
    site.down()
    shutil.rmtree(LIVE, ignore_errors=True)
