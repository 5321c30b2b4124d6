"""The experiments in the report's order: by source, and by the question that they answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """`printed` says what the source itself gives, and `derived` what is ours.

    Each question lists its experiments, with their rough cost in seconds.
    """

    title: str
    printed: str
    derived: str
    questions: dict[str, dict[str, int]]

    @property
    def experiments(self) -> dict[str, int]:
        return {name: cost for each in self.questions.values() for name, cost in each.items()}


SOURCES = [
    Source(
        "Discounting and drug seeking (Palod et al. 2025)",
        printed="Its equations, the values 9.0 and 8.1, and claims in words.",
        derived="The corridors, every other expected number, the circuits, and all the lab tasks.",
        questions={
            "Do all levels agree on a natural reward?": {"fig1": 6, "fig2b": 2, "fig3": 4},
            "Who seeks the drug?": {"fig4": 9, "fig5": 10},
            "Can a circuit compute this?": {"circuit": 1, "choice": 4, "dopamine": 2, "lesions": 2},
            "Do its claims hold in the tasks that labs run?": {
                "progressive-ratio": 8,
                "shock": 8,
                "planner-and-loops": 11,
                "relapse": 7,
            },
        },
    ),
    Source(
        "Doing what's not wanted (Mahajan et al. 2023)",
        printed="Its tasks and its rule, and code, which was run for the expected shares.",
        derived="The circuits, and the tolerances.",
        questions={"Does seeking survive punishment?": {"punishment-2023": 7, "go-no-go": 3}},
    ),
    Source(
        "The poster on hierarchical planning",
        printed="Its equations, and claims in words. It gives no numbers.",
        derived="Every parameter, maze and expected number, and three changes to its rules.",
        questions={
            "Does replay find a hierarchy?": {"hierarchies": 9, "cluster-properties": 6},
            "Do OFC and ACC plan with it?": {
                "flat-planning": 3,
                "ofc": 4,
                "acc": 2,
                "planning": 15,
            },
        },
    ),
    Source(
        "Beyond the sources",
        printed="The recorded firing rates and responses, which each note credits.",
        derived="Every task and circuit, and all other expected numbers.",
        questions={
            "Can one animal both plan and form habits?": {"maze": 28},
            "Do the signals look like recorded ones?": {
                "phasic-dopamine": 9,
                "drug-cue": 6,
                "reaction-times": 7,
            },
            "Does it all work in spikes?": {
                "spiking-loops": 16,
                "spiking-clustering": 8,
                "spiking-planning": 17,
            },
        },
    ),
]

EXPERIMENTS = {name: cost for source in SOURCES for name, cost in source.experiments.items()}
