"""From a command's options to open connections."""

import sys

from bootstrap.cli.options import Login, Reading
from bootstrap.cli.output import say
from bootstrap.cli.prompts import TerminalPrompter
from bootstrap.config.load import load_spec
from bootstrap.probe.ssh.access import Access
from bootstrap.run.controller import Controller, Options


def access(options: Login) -> Access:
    return Access(
        prompter=TerminalPrompter() if sys.stdin.isatty() else None,
        accept_new_host_keys=options.accept_new_host_keys,
        password_file=options.ssh_password_file,
        sudo_password_file=options.sudo_password_file,
    )


def controller(options: Reading) -> Controller:
    return Controller(load_spec(options.file), access(options), Options(options.bundle, options.offline), say)
