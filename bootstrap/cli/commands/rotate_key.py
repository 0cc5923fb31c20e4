import typer

from bootstrap.cli.options import Changing, with_shared_options

app = typer.Typer()


@app.command("rotate-key", rich_help_panel="Change a cluster", epilog="Example: kubewright rotate-key --dry-run")
@with_shared_options
def rotate_key(options: Changing) -> None:
    """Encrypt every Secret with a new key, and drop the old one. Needs `hardening: cis`."""
    from bootstrap.cli.plan_and_run import change_hosts
    from bootstrap.plan.goals import RotateKey

    change_hosts(options, RotateKey())
