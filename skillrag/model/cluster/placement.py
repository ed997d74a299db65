"""Placing workers on a cluster's nodes, and keeping those that load the same model."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from skillrag.errors import SkillRagError
from skillrag.model.cluster.dispatch import ClusterModel, RemoteWorker, cause
from skillrag.model.cluster.worker import Worker, WorkerModel
from skillrag.tasks import Progress, Report
from skillrag.trace import ModelInfo

_START_SECONDS = 60

_Node = Mapping[str, Any]


def start_workers(
    name: str | None,
    precision: str | None,
    report: Report,
    notify: Callable[[str], None],
    device: str | None = None,
) -> ClusterModel:
    """Load the model on every worker. `notify` hears of each that is left out, now or later."""
    actors = {
        f"worker {number} ({node['NodeName']})": _start(node, cores, gpus)
        for number, (node, cores, gpus) in enumerate(placements(ray.nodes()), 1)
    }
    if not actors:
        raise SkillRagError("The Ray cluster has no node with a CPU or a GPU to offer.")
    loaded, failures = _load(actors, (name, precision, device), report)
    if not loaded:
        worker, why = next(iter(failures.items()))
        raise SkillRagError(f"No Ray worker could load the model. On {worker}: {why}")
    usual = usual_model({worker: model.info for worker, model in loaded.items()})
    for worker, model in loaded.items():
        if model.info != usual:
            failures[worker] = f"It runs {_named(model.info)}, and most run {_named(usual)}."
    for worker, why in failures.items():
        notify(f"Left out {worker}: {why}")
        ray.kill(actors.pop(worker))
    return ClusterModel([RemoteWorker(each, actors[each], loaded[each]) for each in actors], notify)


def placements(nodes: Sequence[_Node]) -> list[tuple[_Node, int, int]]:
    """Each worker's node, cores and GPUs: one to a GPU if there are any, else one to a node."""
    sizes = [
        (node, int(node["Resources"].get("CPU", 0)), int(node["Resources"].get("GPU", 0)))
        for node in nodes
        if node["Alive"]
    ]
    on_gpus = [(node, cores // gpus, 1) for node, cores, gpus in sizes for _ in range(gpus)]
    return on_gpus or [(node, cores, 0) for node, cores, _ in sizes if cores]


def usual_model(models: Mapping[str, ModelInfo]) -> ModelInfo:
    """The one that most workers run. The hidden states of different models must never mix."""
    (usual, count), *others = Counter(models.values()).most_common()
    if others and others[0][1] == count:
        examples = {info: worker for worker, info in models.items()}
        runs = "; ".join(f"{worker} runs {_named(info)}" for info, worker in examples.items())
        raise SkillRagError(
            f"The Ray workers run different models: {runs}. "
            "Pass --model and --precision, or take the odd ones out of the cluster."
        )
    return usual


def _start(node: _Node, cores: int, gpus: int) -> Any:
    pinned = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    actor_class: Any = ray.remote(Worker)
    return actor_class.options(num_cpus=cores, num_gpus=gpus, scheduling_strategy=pinned).remote()


def _load(
    actors: Mapping[str, Any], choice: tuple[str | None, ...], report: Report
) -> tuple[dict[str, WorkerModel], dict[str, str]]:
    """By worker: what it loaded, or why it did not."""
    doing = "Loading the model on the cluster"
    report(Progress(doing, 0, len(actors), "worker"))
    starting = {actor.has_started.remote(): worker for worker, actor in actors.items()}
    started, busy = ray.wait(list(starting), num_returns=len(starting), timeout=_START_SECONDS)
    loaded: dict[str, WorkerModel] = {}
    failures = {starting[call]: "Another job holds its cores or its GPU." for call in busy}
    workers = [starting[call] for call in started]
    # A download may take any time, so loading has no limit.
    for worker, call in [(each, actors[each].load.remote(*choice)) for each in workers]:
        try:
            loaded[worker] = ray.get(call)
        except RayError as error:
            failures[worker] = cause(error)
        report(Progress(doing, len(loaded) + len(failures), len(actors), "worker"))
    return loaded, failures


def _named(model: ModelInfo) -> str:
    details = ", ".join(filter(None, [f"weights {model.revision}", model.variant]))
    return f"{model.name} in {model.precision} ({details})"
