"""A login that paramiko has made, spelt as arguments with which OpenSSH repeats it and never prompts."""

import hashlib
import shlex
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from bootstrap.probe.ssh.keys import Identity
from bootstrap.probe.ssh.settings import Settings
from bootstrap.probe.ssh.tools import options


@dataclass
class Login:
    settings: Settings
    bastion: "Login | None"
    host_key: str
    """As in a .pub file."""
    methods: list[str] = field(default_factory=list)
    identity: Identity | None = None
    password: str | None = field(default=None, repr=False)


def unattended(settings: Settings, proxy: str | None) -> list[str]:
    """Strict about host keys, and without the parts of a configuration that are meant for a person's shell."""
    return settings.arguments + options(
        ProxyCommand=proxy.replace("%", "%%") if proxy else "none",
        StrictHostKeyChecking="yes",
        NoHostAuthenticationForLocalhost="no",
        CheckHostIP="no",
        UpdateHostKeys="no",
        ConnectTimeout=settings.timeout * (2 if proxy else 1),
        ServerAliveInterval=10,
        ServerAliveCountMax=3,
        ClearAllForwardings="yes",
        ForwardAgent="no",
        ForwardX11="no",
        PermitLocalCommand="no",
        RemoteCommand="none",
        RequestTTY="no",
    )


def login_arguments(login: Login, folder: Path, *, shared: bool = False) -> list[str]:
    """The verified host key is the only one trusted, and the key that worked is offered."""
    kind, identity = login.host_key.split()[0], login.identity
    return unattended(login.settings, proxy_command(login.settings, login.bastion, folder, shared=shared)) + options(
        UserKnownHostsFile=_private_file(folder, f"* {login.host_key}\n"),
        GlobalKnownHostsFile="/dev/null",
        HostKeyAlgorithms="rsa-sha2-512,rsa-sha2-256" if kind == "ssh-rsa" else kind,
        PreferredAuthentications=",".join(login.methods) or None,
        BatchMode="no" if login.password else "yes",
        NumberOfPasswordPrompts=1,
        IdentitiesOnly="yes",
        IdentityAgent=identity.agent if identity else "none",
        IdentityFile=identity and _private_file(folder, f"{identity.public}\n"),
        CertificateFile=identity and identity.certificate,
        LogLevel="INFO",
    )


def proxy_command(settings: Settings, bastion: Login | None, folder: Path, *, shared: bool = False) -> str | None:
    """`shared` goes through the bastion's control master, while there is one."""
    if not bastion:
        command = settings.get("proxycommand")
        return command and settings.expand(command)
    control = options(ControlMaster="no", ControlPath=control_path(bastion, folder) if shared else "none")
    return shlex.join(bastion_command(bastion, folder, *control, "-W", f"[{settings.hostname}]:{settings.port}"))


def bastion_command(bastion: Login, folder: Path, *arguments: str) -> list[str]:
    command = ["ssh", *arguments, *login_arguments(bastion, folder), "--", bastion.settings.alias]
    if not bastion.password:
        return command
    password = _private_file(folder, f"{bastion.password}\n")
    askpass = _private_file(folder, f"#!/bin/sh\nexec cat {shlex.quote(str(password))}\n")
    askpass.chmod(0o700)
    # Before 8.4, ssh ignores SSH_ASKPASS_REQUIRE and wants a DISPLAY.
    return ["env", f"SSH_ASKPASS={askpass}", "SSH_ASKPASS_REQUIRE=force", "DISPLAY=-", *command]


def control_path(login: Login, folder: Path) -> Path:
    """Short, since a socket's path has about a hundred bytes and ssh adds seventeen."""
    settings = login.settings
    place = (settings.account, settings.hostname, settings.port, settings.get("proxyjump"), login.host_key)
    return folder / f"{hashlib.sha256(repr(place).encode()).hexdigest()[:10]}.cm"


def _private_file(folder: Path, text: str) -> Path:
    """A new one each time: its name, which shows in the process list, must say nothing of a password."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as file:
        file.write(text)
    return Path(file.name)
