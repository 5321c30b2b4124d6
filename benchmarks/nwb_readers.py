"""Exports a spiking agent to NWB, and hands the file to nwbinspector and to pynapple.

    python benchmarks/nwb_readers.py [FOLDER]

It needs the `bench` extra. It draws pynapple's peri-event histogram beside ours, and fails if
the inspector finds more than suggestions, or if the two histograms differ.
"""

import sys
from pathlib import Path

import numpy as np
import pynapple
from matplotlib.figure import Figure
from nwbinspector import Importance, inspect_nwbfile

import striosome

SPIKES = "dopamine_cells.spikes"
WINDOW, BIN_WIDTH = (-0.2, 0.4), 0.05
# Spikes and events fall on ticks, and so on the edges of bins. This moves the edges off them.
NUDGE = 1e-5


def histogram(session, event):
    """Return the mean rate of the ventral dopamine cells around an event, by pynapple alone."""
    units = session["units"]
    ventral = units[(units.population == "dopamine") & (units.level == 2)]
    times = session[event].t
    events = pynapple.Ts(times[times < session["trials"].start[-1]] - NUDGE)
    around = pynapple.compute_perievent(ventral, events, WINDOW)
    counts = [cell.count(BIN_WIDTH).values.mean(axis=1) for cell in around.values()]
    return np.mean(counts, axis=0) / BIN_WIDTH


def main(folder):
    record = [SPIKES, "d1_cells.spikes", "photometry"]
    result = striosome.learn(
        "pavlovian", model="spiking", seeds=1, episodes=60, record=record, nwb=True
    )
    path = result.save(folder) / "agent-0.nwb"

    findings = list(inspect_nwbfile(path))
    for finding in findings:
        print(finding.importance.name, finding.check_function_name, finding.object_name)
    serious = [f for f in findings if f.importance is not Importance.BEST_PRACTICE_SUGGESTION]

    session, figure, worst = pynapple.load_file(str(path)), Figure(layout="constrained"), 0
    axes = figure.subplots()
    for event in ("outcome", "omission"):
        theirs = histogram(session, event)
        # The last trial's window reaches past the recording, so both leave it out.
        rows = result.events.query("event == @event and episode < episode.max()")
        rates = result.signals.align(SPIKES, rows, WINDOW, bin_width=BIN_WIDTH)
        ours = rates.sel(dopamine_cells_level=2).mean(["trial", "dopamine_cells_unit"])
        worst = max(worst, float(abs(ours - theirs).max()))
        axes.step(ours.time, theirs, where="mid", label=f"{event}, pynapple")
        axes.plot(ours.time, ours, "k.")
    axes.set(xlabel="from the event (s)", ylabel="Hz", title="Dots are Striosome's own histogram")
    axes.legend()
    figure.savefig(path.with_name("pynapple.png"))
    print(f"{len(serious)} findings above a suggestion. The histograms differ by {worst:.2g} Hz.")
    return int(bool(serious) or worst > 1e-6)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else "results/nwb")))
