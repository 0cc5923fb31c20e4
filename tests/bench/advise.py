"""`advise` against `--help`: both start Python and import the command line, so the ratio is advise's own work."""

import subprocess
import sys
import time

ADVISE = ("advise", "--from", "1.21.2", "--to", "1.34")
ROUNDS = 9
LIMIT = 1.3


def _seconds(*arguments):
    started = time.perf_counter()
    command = [sys.executable, "-c", "from bootstrap.cli.main import main; main()", *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure() -> list[tuple[str, str, str, bool]]:
    rounds = [(_seconds(*ADVISE), _seconds("--help")) for _ in range(ROUNDS)]
    advise, baseline = map(min, zip(*rounds, strict=True))
    ratio = advise / baseline
    measured = f"{ratio:.2f} × --help ({advise * 1000:.0f} ms)"
    return [("advise, 13 hops", measured, f"at most {LIMIT} ×", ratio <= LIMIT)]
