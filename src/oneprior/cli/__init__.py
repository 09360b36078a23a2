"""The command line. Nothing heavy is imported until a command runs."""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from oneprior import __version__
from oneprior.cli import commands
from oneprior.errors import OnePriorError
from oneprior.summary import printable


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status: 1 for bad input and 2 for bad usage."""
    parser = argparse.ArgumentParser(
        prog="oneprior", description="Bayesian model comparison from one prior."
    )
    parser.add_argument("--version", action="version", version=f"oneprior {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        import_module(command.name).add_to(subparsers)
    arguments = sys.argv[1:] if arguments is None else arguments
    options = parser.parse_args(arguments, argparse.Namespace(words=[parser.prog, *arguments]))

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the console cannot show
    try:
        print(options.run(options), flush=True)
    except OnePriorError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("There is not enough memory. Use fewer rows, terms or levels of factors.")
    except BrokenPipeError:  # the reader, such as head, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        _fail("Stopped.")
        os._exit(130)  # without waiting for a thread that is compiling
    except Exception as error:
        return _fail(f"This is a fault in oneprior; please report it. {error!r}")
    return 0


def _fail(message: str) -> int:
    lines = map(printable, message.split("\n"))
    print("oneprior: " + "\n".join(lines), file=sys.stderr, flush=True)
    return 1
