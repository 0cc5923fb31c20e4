"""Asks a release's own binaries whether they take the config, before anything depends on them."""

from __future__ import annotations

import re
from typing import Any

from ..module_utils.kw_host import attempt, log, private_file, require, run
from ..module_utils.kw_module import serve

COMPLAINT = re.compile(
    r'(?m)(unknown flag|unrecognized feature gate|cannot set feature gate|invalid argument).*?(?="?$)'
)


def ask(kubeadm: list[dict[str, Any]], programs: list[dict[str, Any]]) -> None:
    for question in kubeadm:
        with private_file(question["config"]) as config:
            if question["validate"]:
                run(question["program"], "config", "validate", f"--config={config}")
            listed = run(question["program"], "config", "images", "list", f"--config={config}").split()
        unplanned = [name for name in listed if not any(each.endswith(name) for each in question["images"])]
        require(not unplanned, f"kubeadm wants images that the plan does not have: {', '.join(unplanned)}")
        log.append(f"{question['program']} takes the config, and lists the planned images")
    for question in programs:
        answer = attempt(*question["argv"])
        complaint = COMPLAINT.search(answer.stderr + answer.stdout)
        require(not complaint, f"{question['name']} refuses its settings: {complaint and complaint.group()}")
        log.append(f"{question['name']} has no complaint about its flags and gates")


if __name__ == "__main__":
    serve(ask)
