"""Bringing a whole lab up and down, and the config file that describes it."""

import itertools
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.lab import images, mirror, node, parts, site
from tests.lab.home import BUNDLES, LIVE, note, write

CONFIG = LIVE / "operator/cluster.yaml"
TEMPLATE = """\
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
  registries: {{registry.k8s.io: "{registry}", k8s.gcr.io: "{registry}", docker.io: "{registry}"}}
versions: {{cniPlugins: {cniPlugins}, containerd: {containerd}, runc: {runc}, haproxyImage: "{haproxy}"}}
containerd:
  plugins:
    io.containerd.grpc.v1.cri:  # nodes lack CAP_SYS_RESOURCE, AppArmor and the hugetlb controller
      restrict_oom_score_adj: true
      disable_apparmor: true
      disable_hugetlb_controller: true
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v{version}
networking: {{podSubnet: 10.244.0.0/16}}
etcd:
  local: {{imageTag: {etcd}}}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
oomScoreAdj: 0
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
oomScoreAdj: 0
conntrack: {{maxPerCore: 0}}  # the limit is the whole kernel's
"""


def config_text(control_planes, workers, version, bundle=None):
    return TEMPLATE.format(
        control_planes=", ".join(control_planes),
        workers=", ".join(workers),
        version=version,
        bundle=f"bundle: {bundle}\n" if bundle else "",
        mirror=site.MIRROR_URL,
        registry=site.REGISTRY_URL,
        etcd=images.ETCD_TAG,
        haproxy=images.HAPROXY,
        **mirror.VERSIONS,
    )


def up(control_planes, workers, version, runtimes=("containerd",), bundler=None):
    """Bare hosts, which take `runtimes` in turn. Returns the path of their config file."""
    down()
    with ThreadPoolExecutor() as pool:
        for fetched in [pool.submit(parts.rootfs), pool.submit(parts.kubernetes, version)]:
            fetched.result()
    for runtime in runtimes:
        parts.runtime_layers(runtime)
    images.busybox_archive()
    site.up()
    first = [f"cp-{number + 1}" for number in range(control_planes)]
    rest = [f"w-{number + 1}" for number in range(workers)]
    with ThreadPoolExecutor(4) as pool:
        packed = pool.submit(bundler or partial(bundle, version))
        note(f"booting {', '.join(first + rest)}")
        list(pool.map(node.Node.create, map(node.Node, first + rest), itertools.cycle(runtimes)))
    write(CONFIG, config_text(first, rest, version, packed.result()))
    return CONFIG


def bundle(*versions):
    """Have the product bundle these versions from the site's mirror and registry."""
    if not site.is_up():
        down()
        site.up()
        try:
            return bundle(*versions)
        finally:
            down()
    versions = [version.removeprefix("v") for version in versions]
    for version in versions:
        mirror.publish(version)
    path = BUNDLES / f"k8s-{'-'.join(versions)}.tar"
    BUNDLES.mkdir(exist_ok=True)
    # Several control planes, so that the bundle serves a lab of any shape.
    write(LIVE / "bundle.yaml", config_text(["cp-1", "cp-2", "cp-3"], [], versions[0]))
    create = ["kubewright", "bundle", "create", "-f", LIVE / "bundle.yaml", "--out", path]
    words = site.command(*create, *(f"--version={version}" for version in versions))
    subprocess.run(words, env=site.environment(), stdout=sys.stderr.fileno(), check=True)
    return path


def down():
    with ThreadPoolExecutor() as pool:
        list(pool.map(node.Node.destroy, node.existing()))
    site.down()
    shutil.rmtree(LIVE, ignore_errors=True)
