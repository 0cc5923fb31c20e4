"""`make bench`: each figure beside its target. A missed target is shown, and fails nothing."""

import importlib
import sys

from tests.lab.home import unavailable

WITHOUT_LAB = ("config_limits", "scan", "advise", "bundle", "plan", "tui")
WITH_LAB = ("cluster", "availability", "nodes", "hosts")

print("| Work | Measured | Target | Met |\n|---|---|---|---|")
for name in sys.argv[1:] or (*WITHOUT_LAB, *WITH_LAB):
    if name in WITH_LAB and (reason := unavailable()):
        print(f"| {name} | skipped: {reason} | | |")
        continue
    for work, measured, target, met in importlib.import_module(f"tests.bench.{name}").measure():
        print(f"| {work} | {measured} | {target} | {'yes' if met else '**no**'} |", flush=True)
