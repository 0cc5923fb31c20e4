import pytest

from bootstrap.config.cluster import Proxy
from bootstrap.plan.runtimes.proxy import proxy_dropin


def test_no_proxy_means_no_drop_in():
    assert proxy_dropin("containerd", Proxy(noProxy=("a",)), ["10.0.0.1"]) is None


@pytest.mark.parametrize("unit", ["crio", "crio.service"])
def test_the_cluster_is_reached_directly(unit):
    file = proxy_dropin(unit, Proxy(https="http://p.test:3128", noProxy=(".corp", "localhost")), ["10.96.0.0/12"])
    assert (file.path, file.secret) == ("/etc/systemd/system/crio.service.d/kubewright-proxy.conf", False)
    assert file.content.splitlines()[1:] == [
        "[Service]",
        'Environment="HTTPS_PROXY=http://p.test:3128"',
        'Environment="NO_PROXY=localhost,127.0.0.1,::1,.svc,10.96.0.0/12,.corp"',
    ]


def test_a_password_is_secret_and_stays_text():
    file = proxy_dropin("containerd", Proxy(http='http://u:a%40"\\b@p.test'), ["a\nb"])
    assert (file.mode, file.secret) == (0o600, True)
    assert r'Environment="HTTP_PROXY=http://u:a%%40\"\\b@p.test"' in file.content.splitlines()
    assert file.content.endswith(',a\\x0ab"\n')
