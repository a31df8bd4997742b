from __future__ import annotations

import os
import subprocess
import sys

import click

from gformat._cli.terminal import say


@click.command(short_help="Compile the kernels now, as in the build of an image.")
@click.option("--native", is_flag=True, help="Compile for this processor alone, with all of its instructions.")
def command(native: bool) -> None:
    """Fill the kernel cache, so that conversion, sampling and the loaders start without compiling.

    The kernels run on every processor of this architecture. They go where NUMBA_CACHE_DIR says, or else beside the
    package.
    """
    settings = {} if native else {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}  # Numba reads these once
    done = subprocess.run([sys.executable, "-m", "gformat._cli.rehearsal"], env=os.environ | settings, check=False)
    if done.returncode:
        raise SystemExit(1)
    say(f"compiled the kernels for {'this processor' if native else 'all processors of this architecture'}")
