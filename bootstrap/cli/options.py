"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from bootstrap.cli.output import Format

DEFAULT_FILE = Path("cluster.yaml")

File = Annotated[Path, typer.Option("--file", "-f", help="The config file.")]
Output = Annotated[Format, typer.Option("--output", "-o", help="The form of the report.")]
BundleFile = Annotated[Path | None, typer.Option("--bundle", help="Use this bundle in place of the file's.")]
Offline = Annotated[bool, typer.Option("--offline", help="Connect to nothing but the hosts.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the plan, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before changing hosts.")]
Ignore = Annotated[
    list[str] | None, typer.Option("--ignore", metavar="ID[:HOST-OR-OBJECT]", help="Waive a finding. Repeatable.")
]
