"""The `kubewright` command: gathers the commands, and holds every outcome to the contract."""

import importlib
import io
import pkgutil
import resource
import sys
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from bootstrap.cli import commands
from bootstrap.cli.options import DEFAULT_FILE
from bootstrap.cli.output import Exit, Format, report, requested_format, say
from bootstrap.core.findings import Blocked
from bootstrap.core.text import masked

HELP = ["-h", "--help"]


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            # Typer would make a silent exit of it.
            raise typer.Abort from None


class _Pipe(io.FileIO):
    """A reader that has gone, as `head` does, neither stops a run half-way nor changes its exit code."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


app = typer.Typer(
    cls=_Commands,
    name="kubewright",
    help="Install and upgrade kubeadm clusters over SSH. With no command, on a terminal, opens the TUI.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": HELP},
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="The config file that the TUI opens.")] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    if version:
        from importlib.metadata import version as installed

        print(f"kubewright {installed('kubewright')}")
        raise typer.Exit
    if command := context.invoked_subcommand:
        if file:
            raise typer.BadParameter(f"-f goes after the command: kubewright {command} ... -f {file}")
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        print(context.get_help())
        raise typer.Exit(Exit.USAGE)
    from tui.app import run_tui

    run_tui(file or DEFAULT_FILE)


def _hide_flag_types(command: Any) -> None:
    """Typer would print `<bool>` beside each flag, as if it took a value."""
    for option in command.get_params(typer.Context(command, help_option_names=HELP)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for each in getattr(command, "commands", {}).values():
        _hide_flag_types(each)


def _wrong_usage(output: Format, error: typer.TyperException) -> Exit:
    message = error.format_message().removeprefix("Invalid value: ").replace(": Value error, ", ": ", 1)
    if output is Format.JSON:
        return report(output, error=message, code=Exit.USAGE)
    context = getattr(error, "ctx", None)
    example, path = (context.command.epilog, context.command_path) if context else (None, "kubewright")
    say("\n".join(filter(None, (message, example, f"Try: {path} --help"))))
    return Exit.USAGE


def run(arguments: list[str]) -> int:
    output = requested_format(arguments)
    command = typer.main.get_command(app)
    _hide_flag_types(command)
    try:
        code = command.main(arguments, prog_name="kubewright", standalone_mode=False)
    except Blocked as blocked:
        return report(output, blocked.findings)
    except (KeyboardInterrupt, typer.Abort):
        return report(output, error="interrupted", code=Exit.INTERRUPTED)
    except typer.TyperException as error:
        return _wrong_usage(output, error)
    except OSError as error:
        return report(output, error=f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        say(traceback.format_exc())
        return report(output, error=masked(f"a fault in Kubewright itself: {type(error).__name__}: {error}"))
    return code if isinstance(code, int) else Exit.DONE


def main() -> None:
    # Each host takes a few descriptors, and the usual limit is 1,024, or 256 on macOS.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10240)), hard))
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False)),
            stream.encoding,
            errors="backslashreplace",
            line_buffering=stream is sys.stderr or stream.isatty(),
        )
        for stream in (sys.stdout, sys.stderr)
    )
    sys.exit(run(sys.argv[1:]))
