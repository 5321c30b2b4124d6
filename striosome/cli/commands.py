"""The commands and their options. Nothing heavy is imported until one runs."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import striosome
from striosome.errors import InputError

from .shell import (
    ModelOption,
    ModelsOption,
    OutOption,
    SeedOption,
    SetOption,
    SimulatorOption,
    ThreadsOption,
    option,
    overrides,
    run,
    values,
)

app = typer.Typer(
    help="Brian2 circuits that learn and plan hierarchically. A comma list of values is a sweep.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input exits with 2, and a failed check or a fault with 1."""
    try:
        app(arguments, prog_name="striosome")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(
            f"Error: {error.strerror or error} ({error.filename or 'while writing the results'}).",
            file=sys.stderr,
        )
        sys.exit(1)


def _circuit(model: Any, simulator: Any, changes: list[str] | None, models: Path | None) -> Any:
    return {"model": model, "simulator": simulator, "set": overrides(changes), "models": models}


@app.command()
def reproduce(
    experiments: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    quick: Annotated[bool, option("Use fewer seeds and trips.", None, "--quick")] = False,
    names_only: Annotated[bool, option("List the experiments.", None, "--list")] = False,
    model: ModelOption = "rate",
    seed: SeedOption = 0,
    simulator: SimulatorOption = "fused",
    changes: SetOption = None,
    models: ModelsOption = None,
    out: OutOption = Path("results"),
) -> None:
    """Run the experiments, check each claim and write a report."""
    if names_only:
        from striosome.experiments import EXPERIMENTS
        from striosome.reproduction import experiment

        for name in EXPERIMENTS:
            print(f"{name:20}{experiment(name).TITLE}")
        return
    circuit = _circuit(model, simulator, changes, models)
    result = run(
        striosome.Reproduction,
        out,
        lambda bar: striosome.reproduce(
            experiments or (), quick=quick, seed=seed, progress=bar, **circuit
        ),
    )
    if not result.passed:
        failed = result.checks[result.checks.verdict == "fail"]
        print(f"\nThese checks failed:\n{failed.to_string(index=False)}", file=sys.stderr)
        raise typer.Exit(1)


@app.command()
def learn(
    task: Annotated[str, typer.Argument(help="A task file, or food-delay, food-drug, near-drug.")],
    gamma: Annotated[str | None, option("The discount over gamma_steps steps.", "X,...")] = None,
    drug_bias: Annotated[str | None, option("D, which the drug adds to errors.", "X,...")] = None,
    temperature: Annotated[str | None, option("Of choices, in units of reward.", "X,...")] = None,
    control: Annotated[
        str | None, option("The level that chooses; by default the top.", "N,...")
    ] = None,
    episodes: Annotated[str | None, option("For each agent; by default 1500.", "N,...")] = None,
    seeds: Annotated[str, option("How many agents for each setting, or their seeds.", "N")] = "10",
    model: ModelOption = "rate",
    seed: SeedOption = 0,
    simulator: SimulatorOption = "fused",
    changes: SetOption = None,
    models: ModelsOption = None,
    threads: ThreadsOption = None,
    out: OutOption = Path("results/learn"),
) -> None:
    """Train agents on a task. The options override the task file."""
    options = {
        "gamma": values("gamma", gamma),
        "drug_bias": values("drug-bias", drug_bias),
        "temperature": values("temperature", temperature),
        "control": values("control", control, int),
        "episodes": values("episodes", episodes, int),
        "seeds": values("seeds", seeds, int),
        "seed": seed,
        "threads": threads,
        **_circuit(values("model", model, str), simulator, changes, models),
    }
    result = run(
        striosome.Learning, out, lambda bar: striosome.learn(task, progress=bar, **options)
    )
    faults = result.agents.fault[result.agents.fault != ""].value_counts()
    for fault, count in faults.items():
        print(f"{count} agents are left out of the results: {fault}.", file=sys.stderr)
    if len(faults):
        raise typer.Exit(1)


@app.command()
def models(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy the equations into DIR, to edit them and pass as --models DIR."""
    print(f"Wrote {striosome.copy_models(folder)}. Use it with --models {folder}")
