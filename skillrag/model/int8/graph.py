"""Small onnxruntime graphs, built an operator at a time, and the int8 linear layer as one."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from skillrag.model.int8.weights import Parts, rotation

# Read as onnxruntime is imported. Without it, onnxruntime reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime as ort

Compiled = Callable[..., list[np.ndarray]]
"""From a graph's inputs, in the order in which they were made, to its outputs."""

_STEP, ZERO_LEVEL = np.array(1 / 127, np.float32), np.array(128, np.uint8)
_OPSETS = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
_CONTRIBUTED = ("FusedMatMul", "MatMulIntegerToFloat", "QuickGelu")


class Graph:
    """A value goes by its name. An array given in place of one becomes a constant."""

    def __init__(self) -> None:
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._weights: dict[str, np.ndarray] = {}

    def input(self, dtype: type = np.float32) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(f"in{len(self._inputs)}", kind, None))
        return str(self._inputs[-1].name)

    def __call__(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(
        self, count: int, operator: str, *inputs: str | np.ndarray, **attributes: Any
    ) -> list[str]:
        """The outputs of an operator that has more than one."""
        names = [it if isinstance(it, str) else self._constant(it) for it in inputs]
        outputs = [f"{operator}{len(self._nodes)}.{number}" for number in range(count)]
        domain = "com.microsoft" if operator in _CONTRIBUTED else ""
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, np.array(shape, np.int64))

    def linear(self, rows: str, parts: Parts, bias: np.ndarray | None = None) -> str:
        width = len(parts["balance"])
        turn = rotation(width)
        groups = self.reshape(self("Mul", rows, parts["balance"]), -1, len(turn))
        rotated = self.reshape(self("MatMul", groups, turn), -1, width)
        # A row of zeros gets arbitrary levels, and its peak then multiplies them by zero.
        peak = self("ReduceMax", self("Abs", rotated), np.array([1]))
        levels = self("QuantizeLinear", self("Div", rotated, peak), _STEP, ZERO_LEVEL)
        weight, scale = _transposed(parts["weight"]), parts["scale"] * _STEP
        product = self("MatMulIntegerToFloat", levels, weight, peak, scale, ZERO_LEVEL)
        outliers = self("Gather", rows, parts["float_columns"], axis=1)
        outputs = self("Gemm", outliers, parts["float_weight"], product)
        return outputs if bias is None else self("Add", outputs, bias)

    def compile(self, outputs: list[str], threads: int) -> Compiled:
        declared = list(map(helper.make_empty_tensor_value_info, outputs))
        graph = helper.make_graph(self._nodes, "graph", self._inputs, declared, self._constants)
        model = helper.make_model(graph, opset_imports=_OPSETS, ir_version=11)
        options, weights = _options(threads), list(self._weights.values())
        options.add_external_initializers_from_files_in_memory(
            list(self._weights), weights, [each.nbytes for each in weights]
        )
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        names = [each.name for each in self._inputs]
        return lambda *inputs: session.run(outputs, dict(zip(names, inputs, strict=True)))

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        if array.dtype != np.int8:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        # onnxruntime packs int8 weights into its own layout, so it is lent them and copies none.
        tensor = TensorProto(
            name=name, data_type=TensorProto.INT8, dims=array.shape, data_location="EXTERNAL"
        )
        tensor.external_data.add(key="location", value=name)
        self._constants.append(tensor)
        self._weights[name] = array
        return name


def _options(threads: int) -> Any:
    _share_scratch_memory()
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern, options.log_severity_level = False, 3
    # Every graph has threads of its own, which must rest while the others run. One pool for all
    # would be refused to, and break, any other user of onnxruntime in the process.
    options.intra_op_num_threads = threads
    for setting in (
        "force_spinning_stop",
        "use_env_allocators",
        "use_external_initializer_file_buffers_directly",
        "set_denormal_as_zero",
    ):
        options.add_session_config_entry(f"session.{setting}", "1")
    return options


@cache
def _share_scratch_memory() -> None:
    memory = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    # It is refused if the process has one already, which serves as well.
    with suppress(RuntimeError):
        ort.create_and_register_allocator(memory, None)


def _transposed(weight: np.ndarray) -> np.ndarray:
    return _transposer()(weight)[0]


@cache
def _transposer() -> Compiled:
    """Several times as fast as NumPy's or torch's."""
    graph = Graph()
    return graph.compile([graph("Transpose", graph.input(np.int8))], 1)
