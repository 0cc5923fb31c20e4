"""The benchmark's own bookkeeping, on a cluster that is written, not real."""

from itertools import islice
from random import Random

from tests.bench.promise import batches, table, work
from tests.bench.promise_changes import SECTIONS, Change, Options, draw, flags_in

HELP = """
      --event-ttl duration      How long. (default 1h0m0s)
  -v, --v Level
                Verbosity.
      --mode string             Either 'quick' or 'slow'.
      --profiling               Whether to. (default true)
      --help                    This text.
"""


def test_flags_are_read_with_a_value_of_their_type():
    flags = {name: rest for name, *rest in flags_in(HELP)}
    assert flags == {
        "event-ttl": ["1h0m0s", []],
        "v": ["", []],
        "mode": ["", ["quick", "slow"]],
        "profiling": [True, []],
    }
    assert flags_in("  --snapshot-count '100'\n    How many.\n") == [("snapshot-count", 100, [])]


def test_a_seed_gives_the_same_sixty_different_changes():
    fields = {f"field{number}": number for number in range(30)} | {"port": 1}
    helps, configs = dict.fromkeys((*SECTIONS, "kubelet"), HELP), {"kubelet": fields, "kube-proxy": fields}
    options = Options(helps, configs, [{"kind": "ConfigMap", "data": fields}], ["/state"])
    first, again, other = (list(map(str, draw(Random(seed), options, 60))) for seed in (1, 1, 2))
    assert len(first) == 60 and first == again != other


class Cluster:
    """It blocks 0, 1 and 2, of which 2 cannot be waived; 1, 2 and 7 really fail."""

    def judge(self, change):
        blockers = [{"id": "x", "severity": "blocker", "message": "no"}] * (change.value < 3)
        return {"ok": not blockers, "findings": blockers, "verdict": "proven", "unproven": []}

    def run(self, changes, waivers=()):
        values = {change.value for change in changes}
        return None if 2 in values else "it exits" * bool(values & {1, 7})

    def give_to_program(self, change):
        return "it exits"


def test_wrong_verdicts_are_found_by_halving_also_after_a_stop():
    changes = [Change("kubelet", "kubelet", "a", value, {}) for value in range(12)]
    while list(islice((result for batch in batches(changes) for result in work(Cluster(), batch)), 5)):
        pass
    lines = list(table(changes))
    assert lines[-3:] == [
        "| all | 12 | 12 | 9 | 0 | 3 | 1 | 1 |",
        "\nFalse blocker (waived): kubelet a=0: x: no",
        "\nFalse green (proven): kubelet a=7: it exits",
    ]
