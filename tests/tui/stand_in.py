"""The real `kubewright`, on recorded hosts: `python -m tests.tui.stand_in RECORDING [STEP]`.

The step of that number waits until the file `go` exists.
"""

import sys
import threading
import time
from pathlib import Path

import pytest

from bootstrap.cli.main import run
from tests.facts.recording import recorded
from tests.tui.world import World


def main(name, hold_at=0):
    world = World(recorded(name), hold_at=int(hold_at), afterwards=recorded("installed"))
    world.install(pytest.MonkeyPatch().setattr)

    def release():
        while not Path("go").exists():
            time.sleep(0.02)
        world.released.set()

    threading.Thread(target=release, daemon=True).start()
    run([])


if __name__ == "__main__":
    main(*sys.argv[1:])
