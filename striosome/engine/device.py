"""A Brian2 device that runs networks on the engine: `set_device("striosome")`.

It is Brian2's runtime device but for the time loop. Variables stay in Brian2's own arrays, so
everything that happens between runs is Brian2's doing.
"""

import contextlib
import gc
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

import brian2
from brian2.core.namespace import get_local_namespace
from brian2.core.network import TextReport
from brian2.devices.device import RuntimeDevice, all_devices, runtime_device

from . import brian
from .binding import Binding
from .ensemble import announce_fallback, checked_threads
from .noise import Stream
from .program import IndexOutOfRange, Unsettled, UnsupportedFeature
from .reader import prepare
from .targets import TARGET, Setting, stock_target, without_compiler

Report = Callable[[brian2.Quantity, float, brian2.Quantity, brian2.Quantity], None]

# While this is set, Brian2 turns Ctrl-C into a `stop()`.
RUNNING = Setting(brian2.Network, "_globally_running")
SHARED_WITH_RUNTIME = (
    *("arrays", "defaultclock"),
    *("rand_buffer", "rand_buffer_index", "randn_buffer", "randn_buffer_index"),
)


class StriosomeDevice(RuntimeDevice):  # type: ignore[misc]
    """Keeps each network's kernel from one run to the next."""

    def __init__(self) -> None:
        super().__init__()
        # Objects that were made before `set_device` can then join those made after it.
        for name in SHARED_WITH_RUNTIME:
            setattr(self, name, getattr(runtime_device, name))
        self.noise = Stream()
        self.forget_networks()

    def forget_networks(self) -> None:
        self.bindings = weakref.WeakKeyDictionary[brian2.Network, Binding]()
        self.announced = weakref.WeakKeyDictionary[brian2.Network, tuple[object, str]]()
        # While a run passes between the engine and stock Brian2, it begins and ends only once.
        self.prepared = weakref.WeakSet[brian2.Network]()
        self.unfinished = weakref.WeakSet[brian2.Network]()

    def __getstate__(self) -> dict[str, Any]:
        """Every pickled variable brings its device along, but needs none of the kernels."""
        state = super().__getstate__()
        by_network = {"bindings", "announced", "prepared", "unfinished"}
        return {key: state[key] for key in state.keys() - by_network}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.forget_networks()

    def code_object_class(
        self, codeobj_class: type | None = None, fallback_pref: str = "codegen.target"
    ) -> type:
        """Connect synapses and set variables on NumPy, unless the user has chosen a target."""
        if codeobj_class is None and brian2.prefs[fallback_pref] == "auto":
            return brian2.NumpyCodeObject
        return super().code_object_class(codeobj_class, fallback_pref)

    def get_random_state(self) -> dict[str, Any]:
        return super().get_random_state() | {"striosome": self.noise.state()}

    def set_random_state(self, state: dict[str, Any]) -> None:
        super().set_random_state(state)
        self.noise = Stream(*state.get("striosome", ()))

    def network_store(self, network: brian2.Network, *arguments: Any, **options: Any) -> None:
        if (binding := self.bindings.get(network)) and binding.running:
            binding.publish_queues()
        brian2.Network.store.original_function(network, *arguments, **options)

    def network_restore(self, network: brian2.Network, *arguments: Any, **options: Any) -> None:
        if (binding := self.bindings.get(network)) and binding.running:
            raise NotImplementedError("A network cannot be restored while it runs. Stop it first.")
        brian2.Network.restore.original_function(network, *arguments, **options)

    def network_before_run(self, network: brian2.Network, run_namespace: brian.Namespace) -> None:
        if network not in self.prepared:
            brian2.Network.before_run.original_function(network, run_namespace)

    def network_after_run(self, network: brian2.Network) -> None:
        if network not in self.unfinished:
            brian2.Network.after_run.original_function(network)

    @brian2.check_units(duration=brian2.second, report_period=brian2.second)
    def network_run(
        self,
        network: brian2.Network,
        duration: brian2.Quantity,
        report: str | Report | None = None,
        report_period: brian2.Quantity = 10 * brian2.second,
        namespace: brian.Namespace | None = None,
        profile: bool | None = None,
        level: int = 0,
    ) -> None:
        """Do what `Network.run` does."""
        if namespace is None:
            namespace = get_local_namespace(level + 3)  # past `check_units` and `Network.run`
        if profile is None:
            profile = self.build_options.get("profile", False)
        try:
            if network.t + duration > network.t and network.objects:
                try:
                    binding = self.bind(network, float(duration), namespace, profile)
                except UnsupportedFeature as feature:
                    self.announce(network, feature)
                else:
                    progress = _Progress(network, duration, report, report_period)
                    self.run(network, binding, progress, namespace)
                    return
            target = stock_target(network, namespace)
            if target != "numpy":
                self.prepared.discard(network)
            with TARGET.set_to(target):
                brian.run_on_stock(network, duration, report, report_period, namespace, profile)
        except IndexOutOfRange as error:
            message = "An index is out of range."
            raise brian2.BrianObjectException(message, network[error.runner]) from error
        finally:
            self.prepared.discard(network)

    def announce(self, network: brian2.Network, feature: UnsupportedFeature) -> None:
        """Say why a network runs on stock Brian2, but not again at each run."""
        if self.announced.get(network) != (network.id, str(feature)):
            self.announced[network] = network.id, str(feature)
            announce_fallback(feature)

    def bind(
        self, network: brian2.Network, duration: float, namespace: brian.Namespace, profile: bool
    ) -> Binding:
        """Return the network's kernel. It is made anew only if it is outdated."""
        if profile:
            raise UnsupportedFeature("a run that times each object (profile=True)")
        start = brian.time_of(network)
        brian.set_clocks(network, start, start + duration)
        binding = self.bindings.get(network)
        threads = checked_threads(self.build_options.get("threads"))
        if binding is None or binding.threads != threads or not binding.renew(network, namespace):
            if binding is None and network not in self.announced:
                gc.collect()  # as Brian2 does, which then warns of objects that were never used
            self.bindings.pop(network, None)
            prepare(network, namespace)
            self.prepared.add(network)
            binding = self.bindings[network] = Binding(network, namespace, threads)
        return binding

    def run(
        self,
        network: brian2.Network,
        binding: Binding,
        progress: _Progress,
        namespace: brian.Namespace,
    ) -> None:
        network._stopped = brian2.Network._globally_stopped = False
        with RUNNING.set_to(True):
            progress.tell(first=True)
            if self.settle(network, binding, progress.end, namespace):
                with contextlib.closing(binding):
                    self.run_kernel(network, binding, progress)
        if not _is_stopped(network):
            network.t_ = progress.end
            brian.set_clocks(network, progress.end, progress.end)
        self._last_run_time = progress.elapsed
        self._last_run_completed_fraction = progress.completed
        for obj in network.sorted_objects:
            if isinstance(obj, brian2.Group):
                obj._check_for_invalid_states()
        progress.tell()
        network._profiling_info = None
        if network is brian2.magic_network and network not in self.prepared:
            # Its own `after_run` collects garbage, which takes far longer than a short run.
            brian2.Network.after_run(network)
            network.objects.clear()
        else:
            network.after_run()

    def settle(
        self, network: brian2.Network, binding: Binding, end: float, namespace: brian.Namespace
    ) -> bool:
        """Start the kernel, and return False if the run is over before it can.

        Spikes that left before the delays or synapses changed fit into no queue of the engine's.
        Stock Brian2 then runs the first steps, until they have arrived.
        """
        stretch = binding.longest_delay
        while (now := brian.time_of(network)) < end and not _is_stopped(network):
            with contextlib.suppress(Unsettled):
                binding.start(network, self.noise)
                return True
            objects = set(network.objects)
            self.unfinished.add(network)
            try:
                with without_compiler():
                    duration = min(stretch, end - now) * brian2.second
                    brian.run_on_stock(network, duration, namespace=namespace, profile=False)
            finally:
                self.unfinished.discard(network)
                network.objects = objects  # which the magic network forgets after each run
            brian2.Network._globally_running = True
            self.prepared.add(network)
            if stretch >= end - now:
                break
            stretch *= 2
        return False

    def run_kernel(self, network: brian2.Network, binding: Binding, progress: _Progress) -> None:
        while left := binding.ticks_until(progress.end):
            if _is_stopped(network):
                if not binding.within_tick:
                    return
                left = 1
            binding.advance(left)
            limit = self._maximum_run_time
            if limit is not None and progress.elapsed > float(limit):
                network._stopped = True
            if progress.is_due and binding.ticks_until(progress.end):
                with binding.in_python():
                    progress.tell()


def _is_stopped(network: brian2.Network) -> bool:
    return bool(network._stopped or brian2.Network._globally_stopped)


class _Progress:
    """How far a run has come, and the reports of it."""

    def __init__(
        self,
        network: brian2.Network,
        duration: brian2.Quantity,
        report: str | Report | None,
        period: brian2.Quantity,
    ) -> None:
        self.network, self.start, self.duration = network, network.t, duration
        self.end = float(self.start + duration)
        self.report = None if report is None else _reporter(report)
        self.period = float(period)
        self.began = self.last_told = time.time()

    @property
    def elapsed(self) -> float:
        return time.time() - self.began

    @property
    def completed(self) -> float:
        return (brian.time_of(self.network) - float(self.start)) / (self.end - float(self.start))

    @property
    def is_due(self) -> bool:
        return self.report is not None and time.time() > self.last_told + self.period

    def tell(self, first: bool = False) -> None:
        if self.report is not None:
            elapsed = 0.0 if first else self.elapsed
            self.report(elapsed * brian2.second, self.completed, self.start, self.duration)
        self.last_told = time.time()


def _reporter(report: str | Report) -> Report:
    streams = {"text": sys.stdout, "stdout": sys.stdout, "stderr": sys.stderr}
    if isinstance(report, str):
        if report not in streams:
            raise ValueError(f"report must be one of {', '.join(streams)}, not {report!r}.")
        return TextReport(streams[report])
    if not callable(report):
        raise TypeError(f"report must be a string or a function, not {type(report).__name__}.")
    return report


all_devices["striosome"] = StriosomeDevice()
