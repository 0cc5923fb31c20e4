import tomllib
from dataclasses import replace

import pytest

from bootstrap.core.findings import Blocked
from bootstrap.core.versions import Version
from bootstrap.plan.runtimes.containerd import containerd_files
from tests.plan.runtimes.cases import CRI, IMAGES, MAIN, PLAIN, applied, files_of

V17, V21, V22 = Version(1, 7, 24), Version(2, 1, 9), Version(2, 2, 0)
CERTS = "/etc/containerd/certs.d"
HOSTS = f"{CERTS}/registry.k8s.io/hosts.toml"
CA = f"{CERTS}/registry.k8s.io/kubewright-ca.crt"
MIRRORED = replace(PLAIN, mirrors={"registry.k8s.io": "https://m.test"}, registries=("registry.k8s.io",))
PRIVATE = replace(MIRRORED, ca_pem="PEM\n")


def settled(version, files, wanted):
    after = applied(version, files, wanted)
    assert containerd_files(version, MAIN, after, wanted) == []
    return after


def registry(files):
    plugins = tomllib.loads(files[MAIN])["plugins"]
    return (plugins.get("io.containerd.cri.v1.images") or plugins["io.containerd.grpc.v1.cri"])["registry"]


@pytest.mark.parametrize(
    ("url", "endpoint", "more"),
    [
        ("https://m.test/", "https://m.test", {"ca": CA}),
        ("m.test/v2", "https://m.test", {"ca": CA}),
        ("https://m.test/v2x", "https://m.test/v2/v2x", {"ca": CA, "override_path": True}),
        ("https://u:p@m.test/api/v2", "https://m.test/api/v2", {"ca": CA, "override_path": True}),
        ("http://m.test:5000/v2/k8s", "http://m.test:5000/v2/k8s", {"override_path": True}),
    ],
)
def test_a_mirror_goes_to_hosts_toml_with_its_prefix_after_v2(url, endpoint, more):
    after = settled(V17, {}, replace(PRIVATE, mirrors={"registry.k8s.io": url}))
    assert tomllib.loads(after[HOSTS])["host"] == {endpoint: {"capabilities": ["pull", "resolve"], **more}}
    assert (after[CA], registry(after)) == ("PEM\n", {"config_path": CERTS})


def test_the_mirror_goes_before_the_operators_hosts_which_stay():
    theirs = 'ca = "theirs.crt"\n\n# old\n[host."https://old.test"]\nskip_verify = true\n'
    after = settled(V17, {HOSTS: theirs}, PRIVATE)
    hosts = tomllib.loads(after[HOSTS])
    assert (list(hosts["host"]), hosts["ca"]) == (["https://m.test", "https://old.test"], ["theirs.crt", CA])
    assert after[HOSTS].endswith('# old\n[host."https://old.test"]\nskip_verify = true\n')


def test_a_new_mirror_needs_no_restart_once_config_path_is_set():
    changed = containerd_files(V17, MAIN, settled(V17, {}, MIRRORED), replace(PLAIN, mirrors={"quay.io": "m.test"}))
    assert [(file.path, file.restart) for file in changed] == [(f"{CERTS}/quay.io/hosts.toml", False)]


def test_a_ca_alone_is_a_certificate_in_the_folder_that_containerd_reads():
    files = {f"{CERTS}/r.test_5000_/ca.crt": "THEIRS"}
    after = settled(V17, files, replace(PLAIN, ca_pem="PEM\n", registries=("r.test:5000",)))
    assert after.keys() - files.keys() == {MAIN, f"{CERTS}/r.test_5000_/kubewright-ca.crt"}


def test_a_loose_certificate_still_counts_beside_a_new_hosts_toml():
    loose = f"{CERTS}/registry.k8s.io/ca.crt"
    assert tomllib.loads(settled(V17, {loose: "THEIRS"}, MIRRORED)[HOSTS])["ca"] == [loose]


def test_the_default_hosts_are_not_hidden_by_a_new_folder():
    after = settled(V17, {f"{CERTS}/_default/hosts.toml": '[host."https://all.test"]\nca = "all.crt"\n'}, PRIVATE)
    assert tomllib.loads(after[HOSTS])["host"]["https://all.test"] == {"ca": f"{CERTS}/_default/all.crt"}


def test_a_list_of_folders_shrinks_to_one_unless_the_others_are_in_use():
    files = {MAIN: f"version = 3\n{IMAGES}.registry.config_path = '{CERTS}:/etc/docker/certs.d'\n"}
    assert registry(settled(V22, files, MIRRORED))["config_path"] == CERTS
    after = settled(V22, files | {"/etc/docker/certs.d/r.test/ca.crt": "THEIRS"}, MIRRORED)
    assert ":/etc/docker" in after[MAIN]
    assert "use_local_image_pull = true" in after[MAIN]


def test_inline_settings_are_extended_inline():
    files = {MAIN: f"version = 2\n[{CRI}.registry.configs.'registry.k8s.io'.tls]\nca_file = '/theirs'\n"}
    assert registry(settled(V17, files, PRIVATE)) == {
        "mirrors": {"registry.k8s.io": {"endpoint": ["https://m.test"]}},
        "configs": {
            "registry.k8s.io": {"tls": {"ca_file": "/theirs"}},
            "m.test": {"tls": {"ca_file": f"{CERTS}/m.test/kubewright-ca.crt"}},
        },
    }


def test_inline_mirrors_get_an_empty_config_path_where_the_default_collides():
    files = {MAIN: f"version = 2\n[{CRI}.registry.mirrors.'*']\nendpoint = ['https://all.test']\n"}
    after = registry(settled(V22, files, MIRRORED))
    assert after["config_path"] == ""
    assert after["mirrors"]["registry.k8s.io"]["endpoint"] == ["https://m.test", "https://all.test"]


@pytest.mark.parametrize(
    ("version", "more", "id"),
    [(V17, {HOSTS: ""}, "containerd-registry-conflict"), (V21, {}, "containerd-inline-mirrors")],
)
def test_inline_mirrors_that_cannot_be_kept_are_refused(version, more, id):
    with pytest.raises(Blocked) as caught:
        containerd_files(version, MAIN, files_of("inline mirrors") | more, PRIVATE)
    assert [(finding.id, finding.file) for finding in caught.value.findings] == [(id, MAIN)]


def test_credentials_stay_in_a_secret_file_under_the_host_that_is_asked():
    wanted = replace(MIRRORED, credentials={"docker.io": ("ops", "hunter2")})
    changed = containerd_files(V21, MAIN, {}, wanted)
    assert [(file.mode, file.secret) for file in changed if "hunter2" in file.content] == [(0o600, True)]
    assert list(registry(settled(V21, {}, wanted))["configs"]) == ["registry-1.docker.io"]
    assert "hunter2" not in repr((wanted, changed))


def test_a_refresh_token_is_not_sent_as_a_password():
    after = settled(V17, {}, replace(PLAIN, credentials={"r.test": ("<token>", "t")}))
    assert registry(after)["configs"] == {"r.test": {"auth": {"username": "", "identitytoken": "t"}}}


def test_a_file_with_the_operators_own_credentials_is_secret():
    files = {
        MAIN: f"version = 2\n{CRI}.registry.configs.r.auth.password = 'x'\n",
        HOSTS: "[host.'https://old.test'.header]\nAuthorization = 'Basic x'\n",
    }
    assert [file.secret for file in containerd_files(V17, MAIN, files, MIRRORED)] == [True, True]
