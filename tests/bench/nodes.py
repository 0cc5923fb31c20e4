"""What each node costs the controller in a cluster of 16 real nodes, against one of 5."""

from tests.bench.availability import run

FEW, MANY = 2, 13


def measure():
    few, many = run(FEW), run(MANY)
    for work in ("Install", "Upgrade"):
        for figure, unit in (("traffic", "MB"), ("CPU time", "s"), ("whole time", "s")):
            before, after = few.costs[work][figure] / (FEW + 3), many.costs[work][figure] / (MANY + 3)
            measured = f"{after:.1f} {unit}: {after / before:.2f} × {before:.1f} {unit}"
            yield f"{work}, {MANY + 3} nodes: {figure} for each", measured, f"that of {FEW + 3} nodes", after <= before
        before, after = few.costs[work]["to workers"] / FEW, many.costs[work]["to workers"] / MANY
        measured = f"{after:.1f} MB: {after / before:.2f} × {before:.0f} MB"
        yield f"{work}, {MANY + 3} nodes: sent to each worker", measured, f"that of {FEW + 3} nodes", after <= before
    yield from ((f"{MANY + 3} nodes: {work}", *rest) for work, *rest in many.under_load)
