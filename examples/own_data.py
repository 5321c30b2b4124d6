"""From behaviour to prediction, on the synthetic files in data/."""

from pathlib import Path

import striosome

data = Path(__file__).parent / "data"

# Each person's discounting, and what it predicts if a step of the task takes a week.
fitted = striosome.fit(data / "choices.csv", delay_unit="days")
print(fitted.contrasts)
subjects = fitted.save("results/fit") / "subjects.csv"
predicted = striosome.learn(
    "food-drug", subjects=subjects, step_duration="1 week", model="tabular", seeds=3
)
print(predicted.summary())

# Which agent explains the recorded paths, and which hierarchy do those paths teach?
print(striosome.score(data / "maze.map", data / "paths.csv", goal="10,6").verdicts)
found = striosome.discover(data / "maze.map", clusters=4, paths=data / "paths.csv", model="tabular")
found.plot().savefig("results/hierarchy.png")
