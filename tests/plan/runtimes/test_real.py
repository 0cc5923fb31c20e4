import json
import os
from pathlib import Path

import pytest

from bootstrap.core.versions import Version
from tests.plan.runtimes import real
from tests.plan.runtimes.cases import cases_for

BINARIES = [path for path in os.environ.get("KUBEWRIGHT_TEST_CONTAINERDS", "").split(":") if path]


@pytest.mark.parametrize("release", ["1.6.20", "1.7.24", "2.1.9"])
def test_recorded_dumps_of_debians_builds_agree_with_the_plan(release):
    version = Version.parse(release)
    rows = [row for row in map(json.loads, real.RECORDED.read_text().splitlines()) if row["version"] == release]
    assert {row["case"] for row in rows} == set(cases_for(version))
    for row in rows:
        assert row["input"] == real.digest(version, row["case"], row["wants"]), "the files changed: record anew"
        real.check(row)


@pytest.mark.skipif(not BINARIES, reason="KUBEWRIGHT_TEST_CONTAINERDS names no containerd binary")
def test_real_binaries_agree_with_the_plan(tmp_path):
    for binary in BINARIES:
        real.check_against(Path(binary), tmp_path)
