"""A node that is a system container, with systemd and sshd. It is made and destroyed, and never restarted."""

import json
import subprocess
import time

from tests.lab import cgroup, guards, parts, runtimes, site
from tests.lab.home import LIVE, sh, write
from tests.lab.node import Node

RUNC = ("runc", "--root", str(LIVE / "runc"))


class Container(Node):
    @property
    def namespace(self):
        return site.PREFIX + self.name

    def create(self, runtime):
        self.mount_root(*runtimes.layers(runtime), parts.rootfs())
        # The runtime's own overlays cannot stack on this one.
        sh("cp", "-a", parts.rootfs() / "var", self.folder / "var")
        guards.guard(self.root)
        self.give_identity()
        runtimes.enable(self.root, runtime)
        write(self.folder / "config.json", json.dumps(guards.configuration(self.name, self.folder, self.namespace)))
        self._boot()
        runtimes.load_busybox(self, runtime)

    def _boot(self):
        sh("ip", "netns", "add", self.namespace)
        site.ip("link", "add", self.name, "type", "veth", "peer", "eth0", "address", self.mac, "netns", self.namespace)
        site.ip("link", "set", self.name, "master", "site", "up")
        network = (
            f"link set lo up\naddress add {self.address}/24 dev eth0\nlink set eth0 up\n"
            f"route add default via {site.ADDRESS}\n"
        )
        sh("ip", "-n", self.namespace, "-batch", "-", input=network)
        sh("ip", "netns", "exec", self.namespace, "sysctl", "net.ipv4.ip_forward=0")
        with (self.folder / "console.log").open("a") as log:
            boot = cgroup.inside(*RUNC, "run", "--detach", "--bundle", self.folder, self.name)
            subprocess.run(boot, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        for _ in range(300):
            if self.shell("systemctl is-active multi-user.target ssh | grep -c ^active").stdout.strip() == "2":
                return
            time.sleep(0.2)
        raise RuntimeError(f"{self.name} did not boot: {(self.folder / 'console.log').read_text()}")

    def move_behind_a_router(self):
        """To a subnet of its own. The site routes to it, and knows nothing of pods."""
        address, router = f"10.78.0.{self.number}", "10.78.0.1"
        site.ip("link", "set", self.name, "nomaster")
        site.ip("address", "add", f"{router}/24", "dev", self.name)
        sh("ip", "netns", "exec", site.NAMESPACE, "sysctl", "net.ipv4.ip_forward=1")
        network = f"address flush dev eth0\naddress add {address}/24 dev eth0\nroute add default via {router}\n"
        sh("ip", "-n", self.namespace, "-batch", "-", input=network)
        for path in (LIVE / "hosts", self.root / "etc/hosts"):
            path.write_text(path.read_text().replace(f"{self.address} ", f"{address} "))

    def destroy(self):
        sh(*RUNC, "delete", "--force", self.name, check=False)
        sh("ip", "-n", site.NAMESPACE, "link", "delete", self.name, check=False)
        sh("ip", "netns", "delete", self.namespace, check=False)
        super().destroy()

    def command(self, script):
        environment = ("--env", "KUBECONFIG=/etc/kubernetes/admin.conf", "--env", "HOME=/root")
        return [*RUNC, "exec", *environment, self.name, "bash", "-c", script]
