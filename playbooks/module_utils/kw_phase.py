"""Single phases of `kubeadm init`. Each takes a moment, and may be run again."""

from __future__ import annotations

from typing import Sequence

from .kw_host import change, private_file


def run_phases(kubeadm: str, config: str, phases: Sequence[Sequence[str]]) -> None:
    with private_file(config) as path:
        for words in phases:
            change(kubeadm, "init", "phase", *words, f"--config={path}")
