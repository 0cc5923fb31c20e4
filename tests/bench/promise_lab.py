"""A cluster of one node, on which changes are judged and then really made. One lab holds several."""

import itertools
import json
import shlex
import subprocess
from contextlib import contextmanager

import yaml

from bootstrap.config.dump import dump
from tests.bench.promise_changes import GENERATORS, SECTIONS, Options
from tests.e2e.driver import Lab, ids
from tests.e2e.merging import merged
from tests.lab import control
from tests.lab.container import Container
from tests.lab.home import LIVE, write

VERSION = "1.33.4"
NUMBERS = itertools.count(1)
RUN_SECONDS = 180
"""A run that takes longer has failed. A sound one takes about a third of that."""
KUBELET_FILES = "/var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env"


INSIDE = "nsenter --target $pid --mount"


def pid_of(program):
    return f"pid=$(pgrep -xo {program[:15]})"


class Cluster:
    def __init__(self):
        """The site must be up, with its bundle."""
        self._node = f"cp-{next(NUMBERS)}"
        Container(self._node).create("containerd")
        self.lab = Lab(LIVE / f"operator-{self._node}")
        self._base, self._at_base = control.config_text([self._node], [], VERSION, control.bundle_path(VERSION)), True
        write(self.lab.config, self._base)
        self.lab.change("apply")

    def _shell(self, script, **options):
        return self.lab.ssh(self._node, script, **options)

    def _kubectl(self, *arguments, **options):
        return self.lab.kubectl(*arguments, on=self._node, **options)

    def options(self):
        programs = {name: f"{pid_of(name)}; {INSIDE} {name}" for name in SECTIONS} | {"kubelet": "kubelet"}
        helps = {name: self._shell(f"{start} --help 2>&1", check=False).stdout for name, start in programs.items()}
        kubelet = json.loads(self._kubectl("get", "--raw", f"/api/v1/nodes/{self._node}/proxy/configz").stdout)
        configs = {"kubelet": kubelet["kubeletconfig"], "kube-proxy": self._proxy_config()}
        commands = (["create", *words.split(), "--dry-run=client", "-ojson"] for words in GENERATORS)
        objects = [json.loads(self._kubectl(*command).stdout) for command in commands]
        return Options(helps, configs, objects, self._shell("ls /var/lib/kubelet/*_state").stdout.split())

    def _proxy_config(self):
        stored = self.lab.get("configmap", "-nkube-system", "kube-proxy", on=self._node)
        return yaml.safe_load(stored["data"]["config.conf"])

    @contextmanager
    def _with(self, changes):
        settings = [change.document for change in changes if change.group != "add-on"]
        add_ons = "".join(f"---\n{json.dumps(change.document)}\n" for change in changes if change.group == "add-on")
        self.lab.config.write_text(merged(self._base, dump(*settings) if settings else "") + add_ons)
        for change in (change for change in changes if change.prepare):
            self._shell(change.prepare)
        try:
            yield
        finally:
            for change in (change for change in changes if change.undo):
                self._shell(change.undo, check=False)

    def judge(self, change):
        """The report of `apply --dry-run --rehearse`."""
        self._back_to_base()
        with self._with([change]):
            return self.lab.json("apply", "--dry-run", "--rehearse")

    def run(self, changes, waivers=()):
        """None where a blocker stands all the same; else the cause of the failure, which is empty if there is none."""
        if len(changes) == 1:
            self._back_to_base()
        with self._with(changes):
            report = self._apply(waivers)
        if report.get("verdict") == "blocked" or (not report["ok"] and ids(report) and not report.get("failures")):
            return None
        self._at_base = self._at_base and changes[0].group == "add-on" and report["ok"]
        if not report["ok"]:
            self._back_to_base()
        return "" if report["ok"] else str(report["error"])

    def _apply(self, waivers=()):
        words = ("apply", "--yes", "-o", "json", *(f"--ignore={waiver}" for waiver in waivers))
        with self.lab.start("kubewright", *words) as process:
            try:
                return json.loads(process.communicate(timeout=RUN_SECONDS)[0])
            except subprocess.TimeoutExpired:
                process.kill()
                return {"ok": False, "findings": [], "error": f"it had not ended after {RUN_SECONDS} s"}

    def _back_to_base(self):
        """With a new node, if nothing else will do."""
        if not self._at_base:
            self.lab.config.write_text(self._base)
            self._shell("systemctl is-active kubelet || systemctl restart kubelet", check=False)
            if not self._apply()["ok"]:
                Container(self._node).destroy()
                self.__init__()
            self._at_base = True

    def give_to_program(self, change):
        """With no Kubewright between. Gives the cause of the failure, which is empty if there is none."""
        self._back_to_base()
        give = {"add-on": self._to_api, "kube-proxy": self._to_proxy, "control plane": self._to_component}
        with self._with([change]):
            done = give.get(change.group, self._to_kubelet)(change)
        return "" if done.returncode == 0 else (done.stdout + done.stderr).strip()[-400:] or "it failed"

    def _to_api(self, change):
        return self._kubectl("apply", "--server-side", "-f-", input=json.dumps(change.document), check=False)

    def _to_proxy(self, change):
        config = merged(dump(self._proxy_config()), dump(change.document))
        script = f"{pid_of('kube-proxy')}; cat > /proc/$pid/root/drawn.yaml; {INSIDE} kube-proxy"
        return self._shell(f"{script} --config=/drawn.yaml --write-config-to=/dev/null", input=config, check=False)

    def _to_component(self, change):
        """A second copy beside the first, which has taken its flags if it gets as far as the port."""
        flag = shlex.quote(f"{change.setting}={change.value}")
        script = f"""{pid_of(change.program)}; mapfile -d '' words < /proc/$pid/cmdline
            said=$(timeout 15 {INSIDE} "${{words[@]}}" {flag} 2>&1); status=$?
            [ $status = 124 ] || grep -q 'address already in use' <<< "$said" ||
                {{ grep -m2 -iE '^error|invalid|fatal|unknown' <<< "$said"; false; }}"""
        return self._shell(script, check=False)

    def _to_kubelet(self, change):
        """It must stay up, and open the port on which kubeadm asks for its health."""
        config = self._shell("cat /var/lib/kubelet/config.yaml").stdout
        edit = "cat > /var/lib/kubelet/config.yaml"
        if change.setting.startswith("--"):
            config = f"KUBELET_EXTRA_ARGS={change.setting}={str(change.value).replace(' ', '')}\n"
            edit = "cat > /etc/default/kubelet"
        else:
            config = merged(config, dump(change.document))
        script = f"""tar -cPf /var/kubelet.tar {KUBELET_FILES}; {edit}; systemctl restart kubelet
            pid=$(systemctl show --property=MainPID --value kubelet)
            [ $pid != 0 ] && ! timeout 10 tail --pid=$pid -f /dev/null &&
                : > /dev/tcp/127.0.0.1/10248; status=$?
            [ $status = 0 ] || journalctl --unit=kubelet --lines=200 --output=cat | grep -E '^[EF][0-9]' | tail -1
            tar -xPf /var/kubelet.tar; rm -f /etc/default/kubelet; systemctl restart kubelet; sleep 3; exit $status"""
        return self._shell(script, input=config, check=False)
