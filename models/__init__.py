"""Brian2 equations and parameters, one file for each brain area. Edit them freely.

A population defines its `drive`; `population.py` turns that into its rate `r`. An input has
the name of the population that sends it. Each file's `POPULATIONS` says where the inputs come
from; `docs/editing.md` lists what it can hold.
"""
