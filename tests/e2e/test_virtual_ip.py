"""A virtual IP that is the controlPlaneEndpoint itself. cp-3 is a machine, as its power is cut."""

import pytest

from tests.e2e.driver import eventually, ids
from tests.lab import kube_vip, nodes

pytestmark = [pytest.mark.lab, pytest.mark.slow, pytest.mark.needs(kube_vip.PROGRAM)]

ADDRESS, PLANES = "10.77.0.200", ("cp-1", "cp-2", "cp-3")
OFFLINE = ("--bundle", "own.tar", "--offline")
CLIENT = f"""
import select, ssl, sys, time, urllib.request
tls, answered = ssl._create_unverified_context(), []
while not select.select([sys.stdin], [], [], 0.1)[0]:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({{}}), urllib.request.HTTPSHandler(context=tls)).open(
            "https://{ADDRESS}:6443/version", timeout=1
        )
        answered.append(time.monotonic())
    except OSError:
        pass
print(max(after - before for before, after in zip(answered, [*answered[1:], time.monotonic()])))
"""


@pytest.fixture(scope="module")
def lab(new_lab):
    lab = new_lab(3, 1, machines={"cp-3": "stock"})
    lab.edit("name: lab\n", f"name: lab\nvirtualIP: {ADDRESS}\npools: {{own: {{kernelModules: [vxlan]}}}}\n")
    lab.edit("cp-3]", "{address: cp-3, pool: own}]")
    lab.edit("networking:", f"controlPlaneEndpoint: {ADDRESS}:6443\nnetworking:")
    print(lab.kubewright("apply", "--yes", *kube_vip.bundle(lab)).stdout)
    return lab


def holders(lab, planes=PLANES):
    return [node for node in planes if ADDRESS in lab.ssh(node, "ip address").stdout]


def move_to(lab, wanted, planes=PLANES):
    def is_there():
        held = holders(lab, planes)
        for node in set(held) - {wanted}:
            lab.ssh(node, "pkill kube-vip; sleep 3", check=False)
        return held == [wanted]

    eventually(is_there, 180)


def longest_gap(lab, work):
    with lab.start("python", "-c", CLIENT) as client:
        lab.run("sleep", "2")
        work()
        return float(client.communicate("stop")[0])


def test_the_install_goes_through_it(lab):
    assert lab.change("apply", *OFFLINE)["steps"] == []
    assert len(holders(lab)) == 1
    assert "super-admin" not in lab.ssh("cp-1", "cat /etc/kubernetes/manifests/kubewright-kube-vip.yaml").stdout
    assert f"https://{ADDRESS}:6443" in lab.ssh("w-1", "cat /etc/kubernetes/kubelet.conf").stdout
    assert "vxlan" in lab.ssh("cp-3", "cat /etc/modules-load.d/kubewright-site.conf").stdout
    lab.edit(f"virtualIP: {ADDRESS}\n", "# virtualIP\n")
    assert ids(lab.json("apply", "--dry-run", *OFFLINE)) == ["virtual-ip-in-use"]
    lab.edit("# virtualIP\n", f"virtualIP: {ADDRESS}\n")


def test_another_takes_it_when_its_holder_is_cut_off(lab):
    def cut():
        nodes.named("cp-3").power_off()
        eventually(lambda: holders(lab, PLANES[:2]))
        lab.run("sleep", "4")

    move_to(lab, "cp-3")
    print(f"cut off: no answer for {longest_gap(lab, cut):.1f} s")
    eventually(lambda: lab.kubectl("get", "nodes").stdout)
    lab.change("remove", "cp-3")


def test_it_outlives_a_restore_and_the_removal_of_its_holder_and_goes_with_a_reset(lab):
    lab.change("backup", "--out", "before.tar", *OFFLINE)
    lab.change("restore", "before.tar", *OFFLINE)
    (holder,) = eventually(lambda: holders(lab, PLANES[:2]))
    print(f"removed: no answer for {longest_gap(lab, lambda: lab.change('remove', holder)):.1f} s")
    assert holders(lab, PLANES[:2]) == list({"cp-1", "cp-2"} - {holder})
    assert lab.change("apply", *OFFLINE)["steps"] == []
    lab.change("reset")
    assert holders(lab, PLANES[:2]) == []
