"""A node: a system container that boots systemd and sshd."""

import json
import shutil
import subprocess
import time
import uuid
from dataclasses import dataclass

from tests.lab import container, images, parts, site
from tests.lab.home import LIVE, sh, write

RUNC = ("runc", "--root", str(LIVE / "runc"))
NODES = LIVE / "nodes"


@dataclass(frozen=True)
class Node:
    name: str

    @property
    def folder(self):
        return NODES / self.name

    @property
    def root(self):
        return self.folder / "root"

    @property
    def namespace(self):
        return site.PREFIX + self.name

    @property
    def address(self):
        role, _, number = self.name.partition("-")
        return f"10.77.0.{(10 if role == 'cp' else 20) + int(number)}"

    def create(self, runtime):
        for name in ("root", "upper", "work"):
            (self.folder / name).mkdir(parents=True)
        lower = ":".join(map(str, (*parts.runtime_layers(runtime), parts.rootfs())))
        options = f"lowerdir={lower},upperdir={self.folder}/upper,workdir={self.folder}/work"
        sh("mount", "-t", "overlay", "overlay", "-o", options, self.root)
        # The runtime's own overlays cannot stack on this one.
        sh("cp", "-a", parts.rootfs() / "var", self.folder / "var")
        container.guard(self.root)
        self._give_identity()
        self._enable(runtime)
        write(self.folder / "config.json", json.dumps(container.configuration(self.name, self.folder, self.namespace)))
        self.start()
        self._load_busybox(runtime)

    def start(self):
        sh("ip", "netns", "add", self.namespace)
        mac = f"02:77:00:00:00:{int(self.address.rpartition('.')[2]):02x}"
        site.ip("link", "add", self.name, "type", "veth", "peer", "eth0", "address", mac, "netns", self.namespace)
        site.ip("link", "set", self.name, "master", "site", "up")
        network = (
            f"link set lo up\naddress add {self.address}/24 dev eth0\nlink set eth0 up\n"
            f"route add default via {site.ADDRESS}\n"
        )
        sh("ip", "-n", self.namespace, "-batch", "-", input=network)
        sh("ip", "netns", "exec", self.namespace, "sysctl", "net.ipv4.ip_forward=0")
        with (self.folder / "console.log").open("a") as log:
            boot = [*RUNC, "run", "--detach", "--bundle", self.folder, self.name]
            subprocess.run(boot, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        for _ in range(300):
            if self.shell("systemctl is-active multi-user.target ssh | grep -c ^active").stdout.strip() == "2":
                return
            time.sleep(0.2)
        raise RuntimeError(f"{self.name} did not boot: {(self.folder / 'console.log').read_text()}")

    def stop(self):
        """Pull the plug. The disk stays; processes, routes and firewall rules do not."""
        sh(*RUNC, "delete", "--force", self.name, check=False)
        sh("ip", "-n", site.NAMESPACE, "link", "delete", self.name, check=False)
        sh("ip", "netns", "delete", self.namespace, check=False)

    def destroy(self):
        self.stop()
        if self.root.is_mount():
            sh("umount", "--lazy", self.root)
        shutil.rmtree(self.folder)

    def command(self, script):
        environment = ("--env", "KUBECONFIG=/etc/kubernetes/admin.conf", "--env", "HOME=/root")
        return [*RUNC, "exec", *environment, self.name, "bash", "-c", script]

    def shell(self, script, input=None):
        return subprocess.run(self.command(script), input=input or "", capture_output=True, text=True, errors="replace")

    def _give_identity(self):
        etc = self.root / "etc"
        write(etc / "hostname", f"{self.name}\n")
        write(etc / "machine-id", f"{uuid.uuid4().hex}\n")
        write(etc / "hosts", f"127.0.0.1 localhost\n{self.address} {self.name}\n")
        write(etc / "resolv.conf", f"nameserver {site.ADDRESS}\n")
        for key in etc.glob("ssh/ssh_host_*"):
            key.unlink()
        sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", etc / "ssh/ssh_host_ed25519_key")
        with (site.SSH / "known_hosts").open("a") as known:
            known.write(f"{self.name},{self.address} {(etc / 'ssh/ssh_host_ed25519_key.pub').read_text().strip()}\n")
        with (LIVE / "hosts").open("a") as hosts:
            hosts.write(f"{self.address} {self.name}\n")
        sh("chroot", self.root, "useradd", "--no-log-init", "--create-home", "--shell", "/bin/bash", "ops")
        write(etc / "sudoers.d/ops", "ops ALL=(ALL) NOPASSWD: ALL\n", 0o440)
        for home in ("root", "home/ops"):
            write(self.root / home / ".ssh/authorized_keys", (site.SSH / "id_ed25519.pub").read_text())
        sh("chroot", self.root, "chown", "-R", "ops:", "/home/ops")

    def _enable(self, runtime):
        units = {"none": (), "docker": ("containerd.service", "docker.service")}.get(runtime, ("containerd.service",))
        if runtime == "docker":
            # As Docker's own packages ship them: CRI off, and dockerd on the system's containerd.
            write(self.root / "etc/containerd/config.toml", '# From the package.\ndisabled_plugins = ["cri"]\n')
            write(self.root / "etc/docker/daemon.json", '{"oom-score-adjust": 0}\n')
            sh("chroot", self.root, "groupadd", "--system", "docker")
        for unit in units:
            (self.root / "etc/systemd/system/multi-user.target.wants" / unit).symlink_to(f"/lib/systemd/system/{unit}")

    def _load_busybox(self, runtime):
        if runtime == "none":
            return
        script = "cat > /run/busybox.tar && ctr -n k8s.io images import /run/busybox.tar"
        if runtime == "docker":
            script += (
                f" && docker load -i /run/busybox.tar && docker run -d --name survivor {images.BUSYBOX} sleep 1000000"
            )
        with images.busybox_archive().open("rb") as archive:
            sh(*self.command(f"{script} && rm /run/busybox.tar"), stdin=archive)


def existing():
    return [Node(folder.name) for folder in sorted(NODES.glob("*"))]
