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


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("nonsense", ""),
        ("--nonsense", ""),
        ("bundle create --nonsense", " bundle create"),
        ("validate -o yaml", " validate"),
    ],
)
def test_wrong_usage_points_to_a_help_that_exists(line, command, capsys):
    assert run(line.split()) == 2
    said = capsys.readouterr().err
    assert said.endswith(f"\nTry: kubewright{command} --help\n") and "Value error" not in said


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("validate cluster.yaml", "Example: kubewright validate -f cluster.yaml"),
        ("upgrade 1.34", "Example: kubewright upgrade --to 1.34"),
        ("-f site.yaml validate", "kubewright validate ... -f site.yaml"),
    ],
)
def test_a_word_in_the_wrong_place_is_answered_with_the_right_form(line, hint, capsys):
    assert run(line.split()) == 2
    assert hint in capsys.readouterr().err


@pytest.mark.parametrize("line", ["--help", "apply --help", "bundle create -h"])
def test_help_shows_no_type_beside_a_flag(line, capsys):
    assert run(line.split()) == 0
    assert "bool" not in capsys.readouterr().out


def test_a_file_that_cannot_be_written_is_named_in_plain_words(tmp_path, capsys):
    assert run(["init", "-f", str(path := tmp_path / "absent/cluster.yaml"), "-o", "json"]) == 1
    assert json.loads(capsys.readouterr().out)["error"] == f"{path}: No such file or directory"
