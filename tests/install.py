"""Installs pinned programs from conda-forge into a folder: `install.py FOLDER SPEC...`."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def install_once(prefix: Path, specs: list[str]) -> None:
    stamp = prefix / "installed.txt"
    wanted = "\n".join(specs)
    if stamp.is_file() and stamp.read_text() == wanted:
        return
    print(f"Installing {', '.join(specs)} in {prefix}", file=sys.stderr)
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=prefix.parent / "downloads", show_progress=False)
    stamp.write_text(wanted)


if __name__ == "__main__":
    asyncio.run(install_once(Path(sys.argv[1]), sys.argv[2:]))
    # rattler's threads can crash the interpreter as it shuts down, and a finished install would then count as failed.
    os._exit(0)
