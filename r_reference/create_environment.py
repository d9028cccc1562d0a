"""Install conda-forge packages into a folder: create_environment.py PREFIX SPEC_FILE..."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def create(prefix: Path, spec_files: list[Path]) -> None:
    lines = [line.strip() for file in spec_files for line in file.read_text().splitlines()]
    specs = [line for line in lines if line and not line.startswith("#")]
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix.resolve(), show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
    os._exit(0)  # rattler's worker threads can crash an interpreter that is shutting down
