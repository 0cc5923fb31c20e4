"""From an empty folder to a running cluster and an upgrade's dry-run, by keys alone.

Each key waits for the last one to show: Textual does not keep a binding in order with the text that follows it.
"""

import re

import yaml

_ASKED = ("apiVersion", "kind", "name", "ssh", "controlPlanes", "workers", "bundle", "kubernetesVersion")


def install(terminal, config, seconds):
    """Makes the cluster that `config` describes. What the set-up does not ask for is pasted into the review."""
    cluster, kubeadm, *others = yaml.safe_load_all(config)
    hosts = [*cluster["controlPlanes"], *cluster["workers"]]

    terminal.wait_for("Set up a cluster")
    _tab_to(terminal, "SSH user")
    terminal.type(cluster["ssh"]["user"])
    terminal.press("Enter")
    terminal.wait_for("▐ Hosts")
    terminal.type(" ".join(hosts))
    terminal.press("Enter")
    for host in hosts:
        while terminal.wait_for(rf"New host key|{host} .* CPU ")[0] == "New host key":
            fingerprint = terminal.wait_for(r"SHA256:\S+")[0]
            terminal.press("C-y")
            terminal.wait_for(rf"(?s)\A(?!.*{re.escape(fingerprint)})")
    terminal.press("Enter")

    terminal.wait_for(r"\[Cluster\](?s:.*)my-cluster")
    terminal.type(cluster["name"])
    terminal.press("Enter")
    terminal.wait_for("▐ Bundle")
    terminal.paste(cluster["bundle"])
    terminal.wait_for(r"Bundle +(?!none:)\S")
    _tab_to(terminal, "Network", "Pod range", "Virtual IP", "Hardening")
    terminal.press("Tab")
    terminal.wait_for(r"(?s)\A(?!.*▐ Hardening)")
    terminal.wait_for(r"These are in the bundle(?s:.*)▌1")
    terminal.move_to(kubeadm["kubernetesVersion"].removeprefix("v"))
    terminal.press("Enter")

    terminal.wait_for(r"\[Review\](?s:.*)kind: Cluster")
    terminal.paste(_rest(cluster))
    terminal.wait_for(r"line (?!1 )\d+ of")
    terminal.press("C-End")
    terminal.wait_for(r"line (\d+) of \1\b")
    terminal.paste(_rest(kubeadm) + "".join(f"---\n{yaml.safe_dump(entry)}" for entry in others))
    terminal.wait_for(f"kind: {others[-1]['kind']}")
    terminal.press("C-s")

    terminal.wait_for("✓ Ready", 180, never="✗ Blocked|Save with faults")
    terminal.press("s")
    terminal.wait_for(r"Start the run\?")
    terminal.press("Enter")
    terminal.wait_for("✓ Done(?s:.*)esc Back", seconds, never="r Resume")
    terminal.press("Escape")
    terminal.wait_for(r"✓ \d+ healthy +││ ✓ 1 healthy", 120)


def plan_next_minor(terminal):
    """Gives the plan's title."""
    terminal.press("u")
    terminal.wait_for("next minor +1")
    terminal.move_to("next minor")
    terminal.press("Enter")
    terminal.wait_for("✓ Ready", 180, never="✗ Blocked")
    return terminal.wait_for(r"Upgrade \S+ from \S+ to \S+")[0]


def _tab_to(terminal, *fields):
    for field in fields:
        terminal.press("Tab")
        terminal.wait_for(f"▐ {field}")


def _rest(document):
    return yaml.safe_dump({key: value for key, value in document.items() if key not in _ASKED})
