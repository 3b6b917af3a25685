"""From torch to ONNX, and from float32 to int8."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

_SMALLEST_QUANTISED = 1 << 16
_WEIGHT_RANGE = 63
"""Seven bits, because processors without VNNI overflow on products of full bytes."""


def export(
    module: torch.nn.Module, inputs: tuple[torch.Tensor, ...], path: Path, free_axes: tuple[int, ...] = (1,)
) -> None:
    """`free_axes[i]` leading axes of input `i` may have any size."""
    names = [f"input{place}" for place in range(len(inputs))]
    axes = {
        name: {axis: f"{name}_{axis}" for axis in range(free)}
        for name, free in zip(names, free_axes, strict=True)
    }
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # Tracing takes a second where the torch.export route takes many.
        torch.onnx.export(
            module.cpu().eval(),
            inputs,
            str(path),
            input_names=names,
            dynamic_axes=axes,
            opset_version=18,
            dynamo=False,
        )


def quantise(source: Path, target: Path) -> None:
    """Run the large products in int8, scaling each token on its own, so that a batch cannot change an answer."""
    model = onnx.load(source)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    quantised: dict[str, tuple[str, str]] = {}

    def constant(value: np.ndarray | np.generic) -> str:
        name = f"int8_constant_{len(graph.initializer)}"
        graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(operator: str, *inputs: str, output: str = "", domain: str = "") -> str:
        nodes.append(helper.make_node(operator, inputs, [output or f"int8_{len(nodes)}"], domain=domain))
        return nodes[-1].output[0]

    step, zero_point, last_axis = (
        constant(np.float32(1 / 127)),
        constant(np.uint8(128)),
        constant(np.array([-1])),
    )
    for original in graph.node:
        stored = weights.get(original.input[1]) if original.op_type in ("MatMul", "Gemm") else None
        if stored is None or np.prod(stored.dims) < _SMALLEST_QUANTISED:
            nodes.append(original)
            continue
        matrix, source_name = numpy_helper.to_array(stored), original.input[0]
        if any(attribute.name == "transB" and attribute.i for attribute in original.attribute):
            matrix = matrix.T
        if source_name not in quantised:
            # A row of zeros divides to NaN, but is multiplied back to zeros.
            scale = node("ReduceMax", node("Abs", source_name), last_axis)
            quantised[source_name] = (
                node("QuantizeLinear", node("Div", source_name, scale), step, zero_point),
                scale,
            )
        codes, scale = quantised[source_name]
        steps = np.abs(matrix).max(axis=0).clip(1e-12) / _WEIGHT_RANGE
        packed = constant(np.ascontiguousarray(np.round(matrix / steps), np.int8))
        product = node(
            "MatMulIntegerToFloat", codes, packed, step, constant(steps), zero_point, domain="com.microsoft"
        )
        if len(original.input) > 2:
            node("Add", node("Mul", product, scale), original.input[2], output=original.output[0])
        else:
            node("Mul", product, scale, output=original.output[0])

    used = {name for kept in nodes for name in kept.input}
    tensors = [tensor for tensor in graph.initializer if tensor.name in used]
    smaller = helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors)
    opsets = [*model.opset_import, helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(smaller, opset_imports=opsets, ir_version=model.ir_version), target)
