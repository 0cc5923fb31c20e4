"""kube-vip's image, from a program that was built outside."""

from tests.lab import images, programs, site

VERSION = "v1.2.3"
PROGRAM = f"kube-vip-{VERSION}"


def bundle(lab, *options):
    """The hosts are given no mirror of its registry, so only the bundle can bring the image."""
    files = {"kube-vip": programs.find(PROGRAM) / "kube-vip"}
    images.publish(images.built(f"vip-{VERSION}", files.copy, "/kube-vip"), "kube-vip/kube-vip", VERSION)
    text = lab.config.read_text()
    lab.edit("docker.io: ", f"ghcr.io: {site.REGISTRY_URL!r}, docker.io: ")
    lab.kubewright("bundle", "create", "--out", "own.tar", *options)
    lab.config.write_text(text)
    return "--bundle", "own.tar", "--offline"
