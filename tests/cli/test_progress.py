import io
from types import SimpleNamespace

from rich.console import Console

from bootstrap.cli.progress import Progress
from bootstrap.run import events

PLAN = SimpleNamespace(steps=[SimpleNamespace(id=title.lower(), title=title) for title in ("Images", "Init")])
OVERLAP = [
    events.StepStarted("images"),
    events.TaskStarted("images", "w-1", "Send"),
    events.StepStarted("init"),
    events.TaskStarted("init", "cp-1", "Run kubeadm"),
]


def test_a_log_says_which_of_two_running_steps_a_task_belongs_to():
    with Progress(PLAN, Console(file=(log := io.StringIO()))) as progress:
        for event in (*OVERLAP, events.StepFinished("init", True, 2), events.TaskStarted("images", "w-1", "Load")):
            progress.show(event)
    assert log.getvalue().splitlines() == [
        "[1/2] Images",
        "    w-1: Send",
        "[2/2] Init",
        "    [2/2] cp-1: Run kubeadm",
        "✓ [2/2] Init  2 s",
        "    w-1: Load",
    ]


def test_a_terminal_shows_every_running_step_with_its_own_tasks():
    def under_way():
        Console(file=(shown := io.StringIO())).print(progress._live.renderable)
        return [line[2:].strip() for line in shown.getvalue().splitlines()]

    with Progress(PLAN, Console(file=io.StringIO(), force_terminal=True)) as progress:
        for event in OVERLAP:
            progress.show(event)
        assert under_way() == ["[1/2] Images", "w-1: Send", "[2/2] Init", "cp-1: Run kubeadm"]
        progress.show(events.StepFinished("init", True, 2))
        assert under_way() == ["[1/2] Images", "w-1: Send"]
