"""Real Kubernetes nodes on this machine. See docs/lab.md."""

import argparse
import os
import sys

from tests.lab import node, parts, site
from tests.lab.home import unavailable


def parser():
    top = argparse.ArgumentParser(prog="lab", description=__doc__)
    commands = top.add_subparsers(dest="command", required=True)
    up = commands.add_parser("up", help="make bare hosts; the last line is the path of their cluster.yaml")
    up.add_argument("--control-planes", type=int, default=1, choices=range(1, 10), metavar="N")
    up.add_argument("--workers", type=int, default=2, choices=range(200), metavar="M")
    up.add_argument("--version", default="1.33.4", type=lambda text: text.removeprefix("v"))
    up.add_argument("--runtime", default="containerd", help=f"{', '.join(parts.RUNTIMES)}; or a list, taken in turn")
    commands.add_parser("bundle", help="the last line is the bundle's path").add_argument("versions", nargs="+")
    commands.add_parser("run", help="CMD...: run a command in the site, as the operator")
    commands.add_parser("ssh", help="NODE CMD: run a shell command as root on a node")
    commands.add_parser("down", help="leave no process, mount or namespace")
    return top


def main():
    if reason := unavailable():
        sys.exit(f"lab: {reason}")
    match sys.argv[1:]:
        case ["run" | "ssh", _, *_] if not site.is_up():
            sys.exit("lab: no lab is up")
        case ["run", *words] if words:
            os.execvpe("ip", site.command(*words), site.environment())
        case ["ssh", name, *words] if words:
            os.execvp("runc", node.Node(name).command(" ".join(words)))
    manage(parser().parse_args())


def manage(options):
    from tests.lab import control

    match options.command:
        case "up":
            runtimes = options.runtime.split(",")
            if unknown := set(runtimes) - set(parts.RUNTIMES):
                parser().error(f"unknown runtime: {', '.join(unknown)}")
            print(control.up(options.control_planes, options.workers, options.version, runtimes))
        case "bundle":
            print(control.bundle(*options.versions))
        case "down":
            control.down()
        case _:
            parser().error(f"{options.command} needs a command to run")
