"""The files here are written from CRI-O's documentation; no CRI-O has read the results."""

import json
import tomllib
from dataclasses import replace

import pytest

from bootstrap.core.findings import Blocked
from bootstrap.plan.runtimes.crio import AUTH, DROP_IN, MAIN, REGISTRIES, crio_files
from tests.plan.runtimes.cases import PLAIN

RIGHT = f'[crio.image]\npause_image = "{PLAIN.pause_image}"\n'
FULL = replace(
    PLAIN,
    mirrors={"registry.k8s.io": "https://m.test/k8s", "quay.io": "http://plain.test:5000"},
    ca_pem="PEM\n",
    credentials={"m.test": ("ops", "secret")},
)


def contents(files, wanted):
    return {file.path: file.content for file in crio_files(files, wanted)}


def test_settings_that_are_right_get_no_drop_in():
    assert crio_files({MAIN: RIGHT}, PLAIN) == []


def test_the_last_drop_in_decides_what_differs():
    files = {"/etc/crio/crio.conf.d/20.conf": '[crio.runtime]\ncgroup_manager = "cgroupfs"\n', MAIN: RIGHT}
    files["/etc/crio/crio.conf.d/10.conf"] = '[crio.runtime]\ncgroup_manager = "systemd"\n'
    assert tomllib.loads(contents(files, PLAIN)[DROP_IN]) == {"crio": {"runtime": {"cgroup_manager": "systemd"}}}


def test_cgroupfs_moves_conmon_into_the_pod():
    drop_in = tomllib.loads(contents({MAIN: RIGHT}, replace(PLAIN, systemd_cgroup=False))[DROP_IN])
    assert drop_in == {"crio": {"runtime": {"cgroup_manager": "cgroupfs", "conmon_cgroup": "pod"}}}


def test_mirrors_ca_and_credentials_are_written_once():
    after = contents({}, FULL)
    assert {entry["prefix"]: entry["mirror"] for entry in tomllib.loads(after[REGISTRIES])["registry"]} == {
        "quay.io": [{"location": "plain.test:5000", "insecure": True}],
        "registry.k8s.io": [{"location": "m.test/k8s", "insecure": False}],
    }
    assert [path for path in after if path.endswith(".crt")] == ["/etc/containers/certs.d/m.test/kubewright-ca.crt"]
    assert json.loads(after[AUTH]) == {"auths": {"m.test": {"auth": "b3BzOnNlY3JldA=="}}}
    assert tomllib.loads(after[DROP_IN])["crio"]["image"]["global_auth_file"] == AUTH
    assert [(file.path, file.mode) for file in crio_files({}, FULL) if file.secret] == [(AUTH, 0o600)]
    assert crio_files(after, FULL) == []


def test_a_mirror_whose_api_is_not_at_the_root_is_refused():
    with pytest.raises(Blocked, match="cannot reach") as caught:
        crio_files({}, replace(PLAIN, mirrors={"quay.io": "https://m.test/api/v2"}))
    assert caught.value.findings[0].id == "crio-mirror-path"


def test_what_is_no_longer_wanted_is_emptied():
    after = contents(contents({}, FULL) | {MAIN: RIGHT}, PLAIN)
    assert tomllib.loads(after[DROP_IN]) == tomllib.loads(after[REGISTRIES]) == json.loads(after[AUTH])["auths"] == {}


@pytest.mark.parametrize(
    ("path", "text", "id"),
    [
        (MAIN, '[crio.image]\nglobal_auth_file = "/theirs.json"', "crio-auth-file-in-use"),
        ("/etc/crio/crio.conf.d/zzz", '[crio.image]\npause_image = "a:1"', "crio-drop-in-overridden"),
        (MAIN, "[crio", "runtime-config-invalid"),
    ],
)
def test_what_a_drop_in_cannot_settle_is_refused(path, text, id):
    with pytest.raises(Blocked) as caught:
        crio_files({path: text}, FULL)
    assert [(finding.id, finding.file) for finding in caught.value.findings] == [(id, path)]
