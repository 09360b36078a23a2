"""The command line. Nothing heavy is imported until a command runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from oneprior.cli import demo, regression
from oneprior.errors import OnePriorError
from oneprior.summary import printable


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        import oneprior

        print(f"oneprior {oneprior.__version__}")
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status: 1 for bad input and 2 for bad usage."""
    parser = argparse.ArgumentParser(
        prog="oneprior", description="Bayesian model comparison from one prior."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (regression, demo):
        command.add_to(commands)
    options = parser.parse_args(arguments)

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
