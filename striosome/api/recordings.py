"""What the results of `learn`, `plan` and `discover` can do with their recordings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from striosome.agents.recording import as_netcdf
from striosome.errors import InputError
from striosome.io.arguments import positive, whole

from .results import Result
from .signals import Signals

if TYPE_CHECKING:
    import pandas as pd
    import xarray
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class ResultWithRecordings(Result):
    """`recordings` has what `record` asked for, or is None. `docs/recording.md` has its labels."""

    recordings: xarray.Dataset | None

    def plot_recordings(
        self, agent: int | None = None, *, start: float = 0, stop: float | None = None
    ) -> Figure:
        """Draw one agent's traces and rasters, each recorded variable in a panel of its own.

        Parameters
        ----------
        agent
            A value of `recordings.agent`. By default the first; of trips, a hierarchical one.
        start, stop
            The times to show, as in `recordings.time`. By default the first 10,000 samples.

        Examples
        --------
        >>> from striosome import plan
        >>> result = plan("schapiro", clusters=3, trips=1, model="tabular", record="ofc.value")
        >>> result.plot_recordings().axes[0].get_title("left")
        'ofc.value'
        """
        from striosome.figures.recordings import draw_recordings

        if self.recordings is None:
            raise InputError(f'Nothing was recorded. Give {self.COMMAND} a record="part.variable".')
        agents = self.recordings.agent.values.tolist()
        agent = self._usual_agent(self.recordings) if agent is None else whole("agent", agent)
        if agent not in agents:
            raise InputError(
                f"Agent {agent} was not recorded. Use one of recordings.agent, such as {agents[0]}."
            )
        start = positive("start", start, zero=True)
        if stop is not None and positive("stop", stop) <= start:
            raise InputError("stop must come after start.")
        return draw_recordings(self.recordings.sel(agent=agent), start, stop)

    def _usual_agent(self, recordings: xarray.Dataset) -> int:
        return int(recordings.agent[0])

    @classmethod
    def file_patterns(cls) -> list[str]:
        return [*super().file_patterns(), "recordings.nc", "recordings.png", "recordings.svg"]

    def files(self) -> dict[str, bytes]:
        from striosome.figures.style import images

        files = super().files()
        if self.recordings is not None:
            files["recordings.nc"] = as_netcdf(self.recordings)
            for name, image in images(self.plot_recordings()).items():
                files[name.replace("figure", "recordings")] = image
        return files


@dataclass(frozen=True, repr=False, kw_only=True)
class ResultWithSignals(ResultWithRecordings):
    """`events` has a row for each event in the episodes that were recorded, or is None."""

    events: pd.DataFrame | None = None

    @property
    def signals(self) -> Signals:
        """The recordings with their events, to align, draw and export."""
        if self.recordings is None or self.events is None:
            raise InputError(f'Nothing was recorded. Give {self.COMMAND} a record="part.variable".')
        return Signals(self.recordings, self.events)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables | ({} if self.events is None else {"events": self.events})

    @classmethod
    def file_patterns(cls) -> list[str]:
        return [*super().file_patterns(), "events.csv"]
