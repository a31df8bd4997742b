from __future__ import annotations

import contextlib
import threading
import webbrowser
from pathlib import Path

import click

from gformat._cli.terminal import say
from gformat._cli.viewer_server import ViewerServer
from gformat.errors import UsageError


@click.command(short_help="Look at a file in the browser.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: any that is free]")
@click.option("--browser/--no-browser", default=True, help="Open the page in the browser.  [default: yes]")
def command(files: tuple[str, ...], port: int, browser: bool) -> None:
    """Show FILE, a folder of parts or several parts in the viewer, until you press Ctrl-C.

    Only this computer can reach the page, and only by the address that is printed.
    """
    paths = [path for name in files for path in _paths(name)]
    with ViewerServer(paths, port) as server, contextlib.suppress(KeyboardInterrupt):
        say(server.address)
        say("Press Ctrl-C to stop.", error=True)
        if browser:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[server.address_for_one_visit()], daemon=True).start()
        server.serve_forever()


def _paths(name: str) -> list[Path]:
    if "://" in name:
        raise UsageError("view serves files on this computer; copy the graph with `gformat fetch` first")
    path = Path(name)
    paths = sorted(path.glob("[!.]*.gf")) if path.is_dir() else [path]
    if not paths:
        raise UsageError(f"the folder {name} holds no .gf file")
    for each in paths:
        if not each.is_file():
            raise UsageError(f"there is no file {each}")
    return paths
