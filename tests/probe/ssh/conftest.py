import os
import shlex
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from bootstrap.probe.ssh.access import WITHOUT_SECRETS, Access
from bootstrap.probe.ssh.pool import Connections
from tests.probe.ssh.servers import LAUNCHER, SSHD, Site, script


@pytest.fixture(autouse=True)
def nothing_of_the_users(monkeypatch):
    for name in ("SSH_AUTH_SOCK", *WITHOUT_SECRETS):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def site():
    if not SSHD.exists() or subprocess.run([*LAUNCHER, "true"], capture_output=True).returncode:
        pytest.skip("needs sshd and, for root, /run/sshd or a mount namespace")
    # pytest's own folders are too long for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        yield site
        site.close()


@pytest.fixture
def pool(site):
    """Makes pools, from the arguments of Access."""
    with ExitStack() as stack:
        yield lambda **access: stack.enter_context(Connections(Access(**access)))


@pytest.fixture
def openssh_gets_in(site):
    """Runs ssh with the arguments that Ansible's plugin makes of the variables."""

    def check(connections, address):
        with tempfile.TemporaryDirectory() as folder, connections.for_ansible(Path(folder)) as access:
            variables = access.variables[address]
            environment = os.environ | access.environment
            argv = ["ssh", *shlex.split(variables["ansible_ssh_args"])]
            if password := variables.get("ansible_password"):
                assert password not in str(argv) + str(environment)
                askpass = script(site.folder / "askpass", f"printf %s {shlex.quote(password)}")
                environment |= {"SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"}
            else:
                argv += ["-o", "KbdInteractiveAuthentication=no", "-o", "PasswordAuthentication=no"]
            argv += ["-o", f"Port={variables['ansible_port']}", "-o", f'User="{variables["ansible_user"]}"']
            argv += [variables["ansible_host"], "echo in"]
            result = subprocess.run(argv, env=environment, input="", capture_output=True, text=True, timeout=20)
            assert result.stdout.endswith("in\n"), result.stderr
            return variables

    return check
