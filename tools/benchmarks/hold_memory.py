"""Takes all available memory but a number of bytes, prints a line, and holds it until its input ends."""

import mmap
import re
import sys
from pathlib import Path

STEP = 32 << 20


def available():
    return 1024 * int(re.search(r"MemAvailable:\s+(\d+)", Path("/proc/meminfo").read_text())[1])


def main():
    Path("/proc/self/oom_score_adj").write_text("1000")  # if memory runs out, this is the process to kill
    held = []
    while available() - STEP // 2 > int(sys.argv[1]):
        held.append(mmap.mmap(-1, STEP, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
    print(flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
