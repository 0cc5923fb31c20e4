"""kube-vip's image, from a program that was built outside."""

from tests.lab import images, programs, site

VERSION = "v1.2.3"
PROGRAM = f"kube-vip-{VERSION}"


def bundle(lab, *options):
    """The hosts are given no mirror of its registry, so only the bundle can bring the image."""
    files = {"kube-vip": programs.find(PROGRAM) / "kube-vip"}
    images.publish(images.built(f"vip-{VERSION}", files.copy, "/kube-vip"), "kube-vip/kube-vip", VERSION)
    mirror = f"apiVersion: kubewright/v1\nkind: Cluster\nmirrors: {{registries: {{ghcr.io: {site.REGISTRY_URL!r}}}}}\n"
    (lab.folder / "mirror.yaml").write_text(mirror)
    lab.kubewright("bundle", "create", "-f", "cluster.yaml", "-f", "mirror.yaml", "--out", "own.tar", *options)
    return "--bundle", "own.tar", "--offline"
