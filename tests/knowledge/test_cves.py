import pytest

from bootstrap.knowledge.base import Knowledge
from bootstrap.knowledge.importers.cvss import base_score
from tests.knowledge.shipped import KNOWN, v


def test_the_symlink_cve_has_the_changelogs_four_fixes():
    cve = KNOWN.cves["CVE-2021-25741"]
    assert (cve.components, cve.score) == (("kubelet",), 8.8)
    assert cve.fixed_in == tuple(map(v, ["1.19.15", "1.20.11", "1.21.5", "1.22.2"]))


@pytest.mark.parametrize(
    ("id", "affected", "safe"),
    [
        ("CVE-2021-25741", "1.18.20 1.19.14 1.20.10 1.21.4 1.22.1", "1.19.15 1.20.11 1.21.5 1.22.2 1.23.0"),
        ("CVE-2022-3172", "1.21.14 1.22.13", "1.22.14"),
        ("CVE-2022-3294", "1.21.14 1.25.3", "1.25.4"),
        ("CVE-2025-0426", "1.29.13 1.31.4 1.32.1", "1.24.17 1.31.6 1.32.2"),
        ("CVE-2025-4563", "1.32.0 1.33.1", "1.31.4 1.32.6"),
        ("CVE-2025-13281", "1.31.14 1.34.1", "1.32.10 1.34.2 1.35.0"),
        ("CVE-2020-8561", "1.19.0 1.22.3 1.37.3", ""),
        ("CVE-2020-8554", "1.19.0 1.37.3", ""),
    ],
)
def test_each_branch_is_judged_by_its_own_fix(id, affected, safe):
    versions = [*affected.split(), *safe.split()]
    assert [version for version in versions if KNOWN.cves[id].affects(v(version))] == affected.split()


@pytest.mark.parametrize("id", ["CVE-2023-3676", "CVE-2023-5528", "CVE-2024-9042", "CVE-2024-3744", "CVE-2023-5043"])
def test_windows_and_add_on_cves_do_not_count(id):
    assert not KNOWN.cves[id].affects(v("1.27.0"))


def test_cves_come_gravest_first_and_by_component():
    assert [cve.id for cve in KNOWN.cves_affecting(v("1.21.2"), "kubelet")][:2] == ["CVE-2021-25741", "CVE-2024-10220"]
    assert "CVE-2021-25741" not in [cve.id for cve in KNOWN.cves_affecting(v("1.21.2"), "kube-apiserver")]


def test_every_shipped_cve_that_a_cluster_can_have_is_worded_and_scored():
    cves = {cve for minor in KNOWN.minors() for cve in KNOWN.cves_affecting(v(f"{minor}.0"))}
    assert len(cves) > 20
    assert [cve.id for cve in cves if not (cve.summary and cve.score)] == []


def test_a_fix_that_a_closed_branch_never_got_is_dropped():
    row = {"components": ["kubelet"], "scope": "linux", "url": "", "fixed": ["1.31.15", "1.36.6"]}
    knowledge = Knowledge({**KNOWN.tables, "cves": KNOWN.tables["cves"]._replace(rows={"CVE-2026-1000": row})})
    assert knowledge.cves["CVE-2026-1000"].fixed_in == (v("1.36.6"),)


@pytest.mark.parametrize(
    ("vector", "score"),
    [
        ("AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H", 9.8),
        ("AV:N/AC:H/PR:H/UI:R/S:C/C:L/I:L/A:L", 5.1),
        ("AV:L/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H", 6.2),
        ("AV:N/AC:L/PR:N/UI:N/S:C/C:H/I:H/A:H", 10.0),
        ("AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:N", 0.0),
    ],
)
def test_a_vector_gives_its_published_score(vector, score):
    assert base_score(f"CVSS:3.1/{vector}") == score
