"""The command line. Exit status 0 is success, 1 a failed `check`, and 2 an error."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from hatmatrix.cli.arguments import parser
from hatmatrix.cli.commands import COMMANDS
from hatmatrix.errors import HatmatrixError, listing


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"hatmatrix: warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options, unknown = (command_line := parser()).parse_known_args(arguments)
    if unknown:
        advice = " Put a glob in quotes." if os.path.exists(unknown[0]) else ""
        command_line.error(f"unrecognized arguments: {listing(unknown, 3)}.{advice}")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            output, status = COMMANDS[options.command](options)
        print(output, flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (HatmatrixError, OSError, MemoryError) as error:
        print(f"hatmatrix: error: {error or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
