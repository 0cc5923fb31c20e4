"""The `kubewright` command: gathers the commands, and holds every outcome to the contract."""

import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from bootstrap.cli import commands
from bootstrap.cli.output import Exit, Format, report, requested_format, say
from bootstrap.core.findings import Blocked

app = typer.Typer(
    name="kubewright",
    help="Install and upgrade kubeadm clusters over SSH. With no command, on a terminal, opens the TUI.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    if version:
        from importlib.metadata import version as installed

        print(f"kubewright {installed('kubewright')}")
        raise typer.Exit
    if context.invoked_subcommand:
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        print(context.get_help())
        raise typer.Exit(Exit.USAGE)
    from tui.app import run_tui

    run_tui()


def run(arguments: list[str]) -> int:
    output = requested_format(arguments)
    command = typer.main.get_command(app)
    try:
        code = command.main(arguments, prog_name="kubewright", standalone_mode=False)
    except Blocked as blocked:
        return report(output, blocked.findings)
    except (KeyboardInterrupt, typer.Abort):
        return report(output, error="interrupted", code=Exit.INTERRUPTED)
    except typer.TyperException as error:
        message = error.format_message()
        if output is not Format.JSON:
            say(f"{message}\nTry: kubewright {' '.join([*arguments[:1], '--help'])}")
            return Exit.USAGE
        return report(output, error=message, code=Exit.USAGE)
    except OSError as error:
        return report(output, error=str(error))
    return code if isinstance(code, int) else Exit.DONE


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
