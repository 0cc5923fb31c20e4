import json
import os
import subprocess
import sys

import pytest

from bootstrap.cli.main import run


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_reader_that_has_gone_changes_neither_the_exit_code_nor_standard_error(tmp_path, output):
    (path := tmp_path / "cluster.yaml").write_text("kind: [")
    reading, writing = os.pipe()
    os.close(reading)
    command = [
        sys.executable,
        "-c",
        "from bootstrap.cli.main import main; main()",
        "validate",
        "-f",
        path,
        "-o",
        output,
    ]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (3, b"")


@pytest.mark.parametrize(
    "line", ["nonsense -o json", "apply --nonsense -ojson", "upgrade --yes --output=json", "remove --output json"]
)
def test_wrong_usage_is_answered_in_json_when_that_was_asked_for(line, capsys):
    assert run(line.split()) == 2
    report = json.loads(capsys.readouterr().out)
    assert (report["ok"], bool(report["error"])) == (False, True)
