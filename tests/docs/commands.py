"""The page of commands, from the command line's own definition."""

import typer
from typer.core import TyperGroup, TyperOption

from bootstrap.cli.main import command_line
from tests.docs.pages import anchor, page, table

CLI = command_line()
INTRODUCTION = """\
With no command, on a terminal, `kubewright` opens the [TUI](tui.md). Exit codes and the output of `-o json` are in
[Formats](formats.md). A command that changes hosts shows its plan and asks first; with no terminal it needs `--yes`.
Every command takes `--verbose`."""


def commands(group=CLI, prefix=""):
    """Each command, by the words that follow `kubewright`."""
    by_name = {}
    for name, command in group.commands.items():
        by_name[prefix + name] = command
        if isinstance(command, TyperGroup):
            by_name |= commands(command, f"{prefix}{name} ")
    return by_name


def example(command):
    return command.epilog.removeprefix("Example: ")


def commands_page():
    panels = {}
    for name, command in CLI.commands.items():
        panels.setdefault(command.rich_help_panel, []).append(f"[`{name}`](#{anchor(name)})")
    overview = table(("To", "Use"), [(panel, ", ".join(links)) for panel, links in panels.items()])
    sections = (block for name, command in commands().items() for block in _section(name, command))
    return page("# Commands", INTRODUCTION, overview, _parameters(CLI, CLI.params), *sections)


def _section(name, command):
    yield f"{'#' * (2 + name.count(' '))} {name}"
    yield command.help
    yield f"```sh\n{example(command)}\n```"
    if own := [parameter for parameter in command.params if "--verbose" not in parameter.opts]:
        yield _parameters(command, own)


def _parameters(command, parameters):
    context = typer.Context(command)
    return table(("Option", "Meaning"), [(f"`{_spelling(item, context)}`", _meaning(item)) for item in parameters])


def _spelling(parameter, context):
    if not isinstance(parameter, TyperOption):
        return parameter.metavar or parameter.name.upper()
    names = ", ".join(sorted([*parameter.opts, *parameter.secondary_opts], key=lambda name: name.startswith("--")))
    if parameter.is_flag:
        return names
    kind = parameter.display_type(context).strip("<>").removeprefix("list[").removesuffix("]")
    words = {"str": "TEXT", "int": "N"}
    return f"{names} {parameter.metavar or words.get(kind) or (kind if '|' in kind else kind.upper())}"


def _meaning(parameter):
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    return parameter.help + (" Required." if parameter.required else f" Default: `{default}`." if default else "")
