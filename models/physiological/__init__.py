"""The loops with the signals that are recorded: phasic dopamine, firing rates and reaction times.

Each file `AMENDS` the plain one of its name, so it holds only the equations that differ. See
`docs/physiology.md`.
"""
