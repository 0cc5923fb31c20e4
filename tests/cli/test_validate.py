import json
import subprocess
import sys

import pytest

from bootstrap.cli.main import run
from tests.config.samples import CASES, TOKEN, cluster, document

EXPECTED = json.loads((CASES / "expected.json").read_text())["files"]
SEVERITIES = {"reject": "blocker", "warn": "warning", "normalise": "info", "accept": None}


def validate(capsys, path, *flags):
    code = run(["validate", "-f", str(path), "-o", "json", *flags])
    return code, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_gives_its_verdict_at_its_lines(name, capsys):
    verdict, lines = EXPECTED[name]["tool"]["verdict"], EXPECTED[name]["tool"]["lines"]
    code, report = validate(capsys, CASES / name)
    assert (code, report["ok"]) == ((3, False) if verdict == "reject" else (0, True))
    findings = [each for each in report["findings"] if each["id"] != "config-version-end-of-life"]
    assert [(each["line"], each["severity"]) for each in findings] == [(line, SEVERITIES[verdict]) for line in lines]
    assert all(each["fix"] and each["file"] == str(CASES / name) for each in findings)
    assert TOKEN not in json.dumps(report)


def test_a_missing_file_is_a_finding(tmp_path, capsys):
    code, report = validate(capsys, tmp_path / "cluster.yaml")
    assert (code, [each["id"] for each in report["findings"]]) == (3, ["config-unreadable"])


def test_the_text_report_gives_file_line_and_suggestion(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cluster.yaml").write_text(document("Cluster", "networking:\n  podSubnett: 10.244.0.0/16"))
    assert run(["validate"]) == 3
    shown = capsys.readouterr().out
    assert "cluster.yaml:4" in shown
    assert "did you mean `podSubnet`?" in shown


def test_a_check_can_be_waived_but_a_fault_of_form_cannot(tmp_path, capsys):
    path, overlap = tmp_path / "cluster.yaml", "workers: [10.244.0.9]"
    path.write_text(cluster(overlap))
    assert [validate(capsys, path, *flags)[0] for flags in ([], ["--ignore", "config-subnet-overlap"])] == [3, 0]
    path.write_text(cluster(f"{overlap}\nignore: [config-subnet-overlap]"))
    assert validate(capsys, path)[0] == 0
    path.write_text(cluster("typo: 1\nignore: [config-unknown-field]"))
    assert validate(capsys, path)[0] == 3


def test_validate_loads_nothing_that_reaches_hosts_or_draws_screens():
    program = (
        "import sys; from bootstrap.cli.main import run; run(['validate', '-f', sys.argv[1]]);"
        "sys.exit(' '.join({'ansible', 'ansible_runner', 'paramiko', 'textual'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program, CASES / "22-valid-but-doomed.yaml"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
