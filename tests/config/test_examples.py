import json
import re
from datetime import date
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from bootstrap.checks.config.validate import check_spec
from bootstrap.config.load import load_spec
from bootstrap.config.schema import json_schema
from bootstrap.knowledge.base import load_knowledge
from tests.config.samples import cluster, read

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "configs" / "cluster.schema.json").read_text())
SECTIONS = [SCHEMA["then"], *SCHEMA["$defs"].values()]
MANUAL = ROOT / "docs" / "config.md"


@pytest.mark.parametrize("name", ["single-node", "ha", "air-gapped", "mirror", "own-cni"])
def test_an_example_has_no_finding_and_fits_the_schema(name):
    path = ROOT / "configs" / f"{name}.yaml"
    spec = load_spec(path)
    assert spec.nodes
    assert [*spec.findings, *check_spec(spec, spec.version, load_knowledge(), date(2026, 12, 1))] == []
    for document in yaml.safe_load_all(path.read_text()):
        Draft202012Validator(SCHEMA).validate(document)


def test_the_shipped_schema_is_the_models():
    assert json_schema() == SCHEMA, "run: python -m bootstrap.config.schema > configs/cluster.schema.json"


@pytest.mark.parametrize("body", ["wokers: []", "workers: [{name: w}]", "ssh: {port: 0}", "network: flannel"])
def test_the_schema_refuses_a_faulty_cluster(body):
    assert not Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(cluster(body)))


def test_the_schema_takes_a_secret_as_a_files_content():
    Draft202012Validator(SCHEMA).validate(yaml.safe_load(cluster("files: [{path: /etc/t, content: {fromEnv: T}}]")))


def test_every_field_is_described_for_editors_and_in_the_manual():
    fields = [(name, field) for section in SECTIONS for name, field in section["properties"].items()]
    assert [name for name, field in fields if not field.get("description")] == []
    assert [name for name, _ in fields if not re.search(rf"[`.]{name}[`.]", MANUAL.read_text())] == []


def test_the_manuals_example_is_valid():
    spec, findings = read(re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    assert (len(spec.nodes), findings) == (5, [])
