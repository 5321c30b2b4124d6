"""Those of `standard_networks.py` for which NEST has a model of its own.

    python benchmarks/on_nest.py cuba|brunel SECONDS THREADS

Prints the seconds that the run alone takes, and its number of spikes.
"""

import sys
import time


def connect(nest, cells, fan_in, weights, delay):
    border = len(cells) * 4 // 5
    for sources, weight in zip([cells[:border], cells[border:]], weights, strict=True):
        rule = {"rule": "fixed_indegree", "indegree": fan_in * len(sources) // len(cells)}
        nest.Connect(sources, cells, rule, {"weight": weight, "delay": delay})
    recorder = nest.Create("spike_recorder")
    nest.Connect(cells, recorder, syn_spec={"delay": delay})
    return recorder


def cuba(nest):
    """With 20 pF and 20 ms, one pA of current does what one mV of `ge` or `gi` does."""
    membrane = {"C_m": 20.0, "tau_m": 20.0, "E_L": -49.0, "V_m": nest.random.uniform(-60, -50)}
    spiking = {"V_th": -50.0, "V_reset": -60.0, "t_ref": 5.0}
    currents = {"tau_syn_ex": 5.0, "tau_syn_in": 10.0}
    cells = nest.Create("iaf_psc_exp", 4000, membrane | spiking | currents)
    return connect(nest, cells, 80, (1.62, -9.0), delay=0.1)


def brunel(nest):
    membrane = {"tau_m": 20.0, "E_L": 0.0, "V_m": 0.0}
    spiking = {"V_th": 20.0, "V_reset": 10.0, "t_ref": 2.0}
    cells = nest.Create("iaf_psc_delta", 12_500, membrane | spiking)
    background = nest.Create("poisson_generator", params={"rate": 1000 * 20.0})
    nest.Connect(background, cells, syn_spec={"weight": 0.1, "delay": 1.5})
    return connect(nest, cells, 1250, (0.1, -0.5), delay=1.5)


NETWORKS = {"cuba": cuba, "brunel": brunel}

if __name__ == "__main__":
    import nest

    name, seconds, threads = sys.argv[1:]
    nest.set(resolution=0.1, local_num_threads=int(threads))
    recorder = NETWORKS[name](nest)
    with nest.RunManager():
        began = time.perf_counter()
        nest.Run(float(seconds) * 1000)
        taken = time.perf_counter() - began
    print(taken, recorder.n_events)
