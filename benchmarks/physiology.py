"""The physiological set against the reference and its thresholds. It exits with 1 on a miss.

python benchmarks/physiology.py [PART ...]
"""

import sys
import time

import numpy as np
from scipy.special import softmax

import striosome
from striosome import Option, Outcome, Payment, Phase, Task
from striosome.experiments import physiology_protocol as protocol
from striosome.experiments.checks import at_least, at_most, near

MODELS = "physiological"
# Errors are largest early on, so most tasks stop there.
EPISODES = {"progressive-ratio": 15, "maze": 30}
USUAL_EPISODES = 100


def learn(task, **options):
    result = striosome.learn(task, **{"models": MODELS, "seeds": 4, "threads": 1} | options)
    if result.agents.fault.any():
        sys.exit(f"A fault: {set(result.agents.fault)}")
    return result


def between(claim, low, high, measured):
    return near(claim, MODELS, (low + high) / 2, measured, (high - low) / 2)


def rising(claim, values):
    return at_least(f"{claim} {np.round(values, 1).tolist()}", MODELS, 1, np.diff(values).min())


def cues(payments, **keys):
    """Return a Pavlovian task whose outcomes are worth 10 and −10."""
    return Task(
        start=dict.fromkeys(payments, 1 / len(payments)),
        gamma=1,
        outcome=[Outcome(name="food", reward=10), Outcome(name="shock", reward=-10)],
        option=[Option(name="wait", state=cue, pays=pays) for cue, pays in payments.items()],
        **keys,
    )


def reference():
    """Given the same choices, the largest gap in any value, in % of the task's largest reward."""
    for name in striosome.list_tasks().task:
        task = striosome.load_task(name).changed(episodes=EPISODES.get(name, USUAL_EPISODES))
        circuit = learn(task, trials=True)
        twins = striosome.learn(task, model="tabular", replay=circuit)
        gap = (circuit.values.value - twins.values.value).abs().max()
        reward = max(outcome.reward for outcome in task.outcome)
        yield at_most(f"{name}: gap from the reference, %", MODELS, 1, 100 * gap / reward)


def papers():
    """The printed values, the drug's gain, and reaction times over learning."""
    result = learn("food-delay", episodes=400, trials=True)
    values = result.values.query("state == '8'").groupby(["option", "level"]).value.mean()
    for option, printed in [("immediate", 9), ("delayed", 8.1)]:
        worst = max(values[option], key=lambda value: abs(value - printed))
        yield near(f"food-delay: {option} food", MODELS, printed, worst, 0.05)
    times = 1000 * result.trials.query("state == '8'").groupby("episode").reaction_time.mean()
    first, last = times.iloc[:10].mean(), times.iloc[-100:].mean()
    yield at_least(f"Reaction time falls from {first:.0f} ms by", MODELS, 20, first - last)

    result = learn("food-drug", drug_bias=[3, 0], episodes=400)
    drug = result.values.query("state == '4' and option == 'drug'").merge(result.agents, on="agent")
    for bias, rows in drug.groupby("drug_bias"):
        gains = -np.diff(rows.groupby("level").value.mean())
        worst = max(gains, key=lambda gain: abs(gain - bias))
        yield near(f"The drug's gain a level at D = {bias:g}", MODELS, bias, worst, 0.05)


def drug_cue():
    task = Task(
        start={"food": 0.5, "drug": 0.5},
        episodes=300,
        drug_bias=3,
        outcome=[Outcome(name=cue, reward=15, drug=cue == "drug") for cue in ("food", "drug")],
        option=[Option(name="wait", state=cue, pays=cue) for cue in ("food", "drug")],
    )
    result = learn(task, record="dopamine.r", record_episodes=(281, 300))
    answers = protocol.responses(result.signals.align("dopamine.r", "cue", protocol.WINDOW))
    peaks = answers.groupby(["cue", "level"]).peak.mean()
    yield rising("Drug cue, levels 2 to 0, Hz:", peaks["drug"].to_numpy()[::-1])
    yield at_most("Food cue: spread over levels, Hz", MODELS, 0.3, np.ptp(peaks["food"]))


def chance():
    """Pauses must count for as much as bursts, or chance outcomes would be misvalued."""
    chances = (0.1, 0.3, 0.5, 0.7, 0.9)
    payments = {
        f"{outcome} {p}": Payment(outcome=outcome, probability=p)
        for outcome in ("food", "shock")
        for p in chances
    }
    task = cues(payments, episodes=600, loops=1)
    circuit = learn(task, seeds=8, trials=True)
    twins = striosome.learn(task, model="tabular", replay=circuit)
    errors = (circuit.values.value - twins.values.value).groupby(circuit.values.state).mean()
    yield at_most("Mean error, outcomes of ±10 by chance", MODELS, 0.1, errors.abs().max())


def bursts():
    chances = {f"{p:.0%}": p for p in (0, 0.25, 0.5, 0.75, 1)}
    phases = [
        Phase(name="trained", episodes=400),
        Phase(name="withheld", episodes=20, learning_rate=0, rewards={"food": 0}),
    ]
    payments = {cue: Payment(outcome="food", probability=p) for cue, p in chances.items()}
    task = cues(payments, loops=1, phase=phases)
    rates = ["dopamine.r", "d1.r", "d2.r"]
    result = learn(task, record=rates, record_episodes=(301, 420))
    aligned = result.signals.align("dopamine.r", "cue+outcome+omission", protocol.WINDOW)
    means = protocol.responses(aligned).groupby(["event", "cue"])[["peak", "pause"]].mean()

    naive = learn(cues(payments, loops=1, episodes=20), learning_rate=0, record=rates)
    burst = naive.signals.align("dopamine.r", "outcome", protocol.WINDOW).mean("trial")
    width = 5 * int((burst > (burst.max() + 5) / 2).sum())
    yield between(f"Full-range burst, {width} ms wide, Hz", 15, 40, float(burst.max()))

    order = list(chances)
    yield rising("Cue peak by chance, Hz:", means.peak["cue"][order].to_numpy())
    rewarded = [*means.peak["outcome"][order[:0:-1]], float(burst.max())]
    yield rising("Reward peak, from certain to unexpected, Hz:", rewarded)
    yield near("Peak at a certain reward, Hz", MODELS, 5, rewarded[0], 0.3)
    yield rising("Omission pause by chance, ms:", 1000 * means.pause["omission"][order].to_numpy())
    at_rest = max(result.signals.align(name, "start", (-0.3, -0.1)).max() for name in rates[1:])
    yield at_most("Projection neurons at rest, Hz", MODELS, 1, float(at_rest))
    yield between("Their peak, Hz", 20, 30, float(result.recordings["d1.r"].max()))


def pallidum():
    limits = {"gpe.r": (35, 80), "gpi.r": (35, 100), "stn.r": (10, 35)}
    result = learn("food-delay", episodes=150, record=list(limits), record_episodes=(141, 150))
    for name, (low, high) in limits.items():
        yield at_least(f"{name}, lowest, Hz", MODELS, low, float(result.recordings[name].min()))
        yield at_most(f"{name}, highest, Hz", MODELS, high, float(result.recordings[name].max()))


def choice():
    """With 8,000 choices, a share has a standard error of up to 0.006."""
    for count in (2, 8):
        for temperature in (0.3, 2, 10):
            amounts = 10 - np.linspace(0, min(2 * temperature, 10), count)
            options = [
                Option(name=str(n), state="s", pays=Payment(outcome="food", amount=amount))
                for n, amount in enumerate(amounts)
            ]
            phases = [
                Phase(episodes=12 * count, learning_rate=1, temperature=1000),
                Phase(name="test", episodes=500, learning_rate=0, temperature=temperature),
            ]
            food = Outcome(name="food", reward=10)
            task = Task(start="s", gamma=1, loops=1, outcome=food, option=options, phase=phases)
            result = learn(task, seeds=16, trials=True, set={"world.interval": "100*ms"})
            shares = result.trials.query("phase == 'test'").option.value_counts(normalize=True)
            gap = np.abs(shares.sort_index() - softmax(amounts / temperature)).max()
            yield at_most(
                f"Gap from softmax, {count} options, T = {temperature}", MODELS, 0.02, gap
            )


def cost():
    """Not a threshold: the CPU time of a warm run, over that of the plain set."""
    for name, episodes in [("food-drug", 500), ("bandit", 1500)]:
        seconds = []
        for models in ("plain", MODELS):
            learn(name, models=models, seeds=16, episodes=1)
            start = time.process_time()
            learn(name, models=models, seeds=16, episodes=episodes)
            seconds.append(time.process_time() - start)
        print(f"{name}: {seconds[0]:.1f} s plain, {seconds[1]:.1f} s {MODELS}")
    return []


PARTS = [reference, papers, drug_cue, chance, bursts, pallidum, choice, cost]

if __name__ == "__main__":
    missed = 0
    for part in PARTS:
        if part.__name__ not in (sys.argv[1:] or [part.__name__]):
            continue
        for check in part():
            print(
                f"{check.verdict:5}{check.measured:8.3f} {check.claim}: {check.expected:g}",
                flush=True,
            )
            missed += not check.met
    sys.exit(int(missed > 0))
