import subprocess
import sys

from bootstrap.artifacts.cache import Cache

HOLDER = "from bootstrap.artifacts.cache import Cache; print(Cache().scratch(), flush=True); input()"


def test_scratch_folder_goes_with_its_process_even_a_killed_one(tmp_path, pytestconfig):
    def holder():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-c", HOLDER], text=True, cwd=pytestconfig.rootpath, **pipes)

    with holder() as killed, holder() as live:
        left, used = (tmp_path / process.stdout.readline().strip() for process in (killed, live))
        killed.kill()
        killed.wait()
        assert left.exists()
        Cache().scratch()
        assert (left.exists(), used.exists()) == (False, True)
        live.communicate("\n")
    assert not used.exists()
