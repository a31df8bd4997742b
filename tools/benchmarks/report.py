"""Puts results between their markers in docs/performance.md, and draws its chart from its tables."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/performance.md"
COLUMNS = ("Work", "gformat", "Peer", "Its figure", "Ratio")
Row = tuple[str, ...]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.5 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 0.1 else f"{figure(seconds * 1e3)} ms"


def mebibytes(size: float) -> str:
    return f"{size / 2**20:,.0f} MiB"


def by_time(work: str, ours: dict, peer: str, theirs: dict, memory: bool = False) -> Row:
    """A ratio above 1 means that gformat is faster."""
    mine, other = (duration(r["seconds"]) + (f", {mebibytes(r['peak'])}" if memory else "") for r in (ours, theirs))
    return work, mine, peer, other, f"{theirs['seconds'] / ours['seconds']:.2f}x"


def by_rate(work: str, ours: dict, peer: str, theirs: dict) -> Row:
    mine, other = (result["edges"] / result["seconds"] / 1e6 for result in (ours, theirs))
    return work, f"{figure(mine)} M edges/s", peer, f"{figure(other)} M edges/s", f"{mine / other:.2f}x"


def table(rows: list[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def put(name: str, text: str) -> None:
    start, end = f"<!-- {name} -->\n", "<!-- end -->"
    before, rest = PAGE.read_text().split(start)
    PAGE.write_text(f"{before}{start}{text}\n{rest[rest.index(end) :]}")


def draw_chart() -> None:
    """Each piece of work on the standard graph, against its fastest peer."""
    from matplotlib.figure import Figure

    best: dict[str, tuple[float, str]] = {}
    for work, peer, ratio in re.findall(
        r"^\| ([^|]+) \|[^|]+\| ([^|]+) \|[^|]+\| ([\d.]+)x \|$", PAGE.read_text(), re.M
    ):
        if not peer.startswith(("gformat", "limit")) and ":" not in work:
            best[work] = min(best.get(work, (float("inf"), "")), (float(ratio), peer))
    ratios = [ratio for ratio, _ in best.values()]
    chart = Figure(figsize=(9, 1 + 0.28 * len(best)), layout="constrained")
    axes = chart.subplots()
    colors = ["#2b6cb0" if ratio >= 1 else "#c05621" for ratio in ratios]
    bars = axes.barh(list(best), [ratio - 1 for ratio in ratios], left=1, color=colors)
    for bar, (ratio, peer) in zip(bars, best.values()):
        axes.text(max(ratio, 1) * 1.04, bar.get_center()[1], f"{ratio:.2f}x {peer}", va="center", fontsize=8)
    axes.set(xscale="log", xlim=(min(*ratios, 1) / 1.3, max(ratios) * 2.5), ylim=(len(best) - 0.4, -0.6))
    axes.set_xlabel("gformat's speed over the fastest peer's")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    chart.savefig(PAGE.with_suffix(".png"), dpi=90)
