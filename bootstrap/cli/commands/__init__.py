"""A file a command. Each has a Typer `app`, and imports its work inside the command so that `--help` stays quick."""
