"""Runs the `python` and `sh` blocks of a page. A `bash` block needs a cluster or an install."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks_of(page):
    return BLOCK.findall(page.read_text())


def run_examples(page, folder):
    shell = "import subprocess; subprocess.run(['bash', '-ec', {!r}], check=True)"
    blocks = [code if kind == "python" else shell.format(code) for kind, code in blocks_of(page)]
    (folder / "page.py").write_text("\n".join(blocks))
    (folder / "examples").symlink_to(ROOT / "examples")
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run([sys.executable, "page.py"], cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-1500:]
