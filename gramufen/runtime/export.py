"""A backbone as an ONNX graph whose transformer layers multiply in 8-bit integers.

A few channels of a transformer's activations are far larger than the rest, and quantizing with a
scale that fits them erases the others. Each layer's input is therefore rotated by a Hadamard
matrix, which spreads those outliers, and the weights are rotated to match (QuaRot; Ashkboos et al.,
2024). Scales are per token, so no result depends on the batch, and no calibration data is needed.
Norms, attention, pooling and convolutions stay in float32.

conversion.py runs this module as a subprocess. Increment its VERSION whenever the graph changes.
"""

import pickle
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import ir, rewriter
from scipy.linalg import hadamard

from gramufen.runtime.network import Network

OPSET = 23  # The first with an operator for attention.
BLOCK_SIZE = 32  # Channels that are rotated together. More cost time and gain little.
INT8_MAX = 127
ZERO_POINT = 128  # Of the uint8 activations.
LAYER_PATTERN = re.compile(r"net\.encoder\.layers?\.(\d+)\.")  # transformers' weight names.
MIN_HALF_TABLE_ROWS = 10_000  # Larger embedding tables are stored in float16.


def export_network(network: Network, graph_path: Path) -> None:
    program = trace_network(network)
    rewriter.rewrite(
        program.model, [Int8Product.rule(network.exact_layers), HalfEmbeddingTable.rule()]
    )
    program.optimize()
    program.save(graph_path, external_data=True)  # ONNX Runtime memory-maps external data.


def trace_network(network: Network) -> Any:
    """Return the float32 graph, unoptimized so that its weights keep their names."""
    network.load()
    dynamic_shapes = [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in network.free_axes]
    return torch.onnx.export(
        network,
        network.create_example_inputs(),
        dynamic_shapes=dynamic_shapes,
        opset_version=OPSET,
        dynamo=True,
        optimize=False,
        verbose=False,
    )


class Int8Product(rewriter.pattern.RewriteRuleClassBase):
    """x W^T, as (x R) (W R)^T with both factors quantized to 8 bits."""

    def __init__(self, exact_layers: int) -> None:
        super().__init__()
        self.exact_layers = exact_layers
        # Random signs keep correlated channels from summing into one output channel.
        signs = np.random.default_rng(0).choice([-1, 1], size=(BLOCK_SIZE, 1))
        self.rotation = (signs * hadamard(BLOCK_SIZE) / BLOCK_SIZE**0.5).astype(np.float32)

    def pattern(self, op: Any, x: ir.Value, weight: ir.Value) -> Any:
        return op.MatMul(x, op.Transpose(weight))

    def check(self, context: Any, x: ir.Value, weight: Any) -> Any:
        layer = LAYER_PATTERN.match(weight.name) if weight.is_initializer() else None
        if layer is None or weight.shape[1] % BLOCK_SIZE:
            return False
        return int(layer[1]) >= self.exact_layers

    def rewrite(self, op: Any, x: ir.Value, weight: Any) -> Any:
        def add_constant(value: Any) -> ir.Value:
            return op.Constant(value=ir.tensor(value))

        def add_initializer(value: np.ndarray, part: str) -> ir.Value:
            return op.initializer(ir.tensor(value), name=f"{weight.name}.{part}")

        blocks = op.Reshape(x, add_constant([0, 0, -1, BLOCK_SIZE]))
        rotated = op.Reshape(
            op.MatMul(blocks, add_constant(self.rotation)), add_constant([0, 0, -1])
        )
        max_magnitude = op.ReduceMax(op.Abs(rotated), add_constant([-1]))
        token_scales = op.Max(max_magnitude, add_constant(np.array(1e-12, np.float32)))
        step, zero = (
            add_constant(np.array(1 / INT8_MAX, np.float32)),
            add_constant(np.array(ZERO_POINT, np.uint8)),
        )
        activations = op.QuantizeLinear(op.Div(rotated, token_scales), step, zero)

        weights, weight_scales = self.quantize_weight(weight.const_value.numpy())
        product = op.MatMulIntegerToFloat(
            activations,
            add_initializer(weights, "int8"),
            step,
            add_initializer(weight_scales, "scales"),
            zero,
            _domain="com.microsoft",
            _version=1,
        )
        return op.Mul(product, token_scales)

    def quantize_weight(self, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert `weight` (outputs, inputs) to int8 (inputs, outputs) and scales (outputs,)."""
        rotated = (weight.reshape(-1, BLOCK_SIZE) @ self.rotation).reshape(weight.shape)
        # Without VNNI, x86 adds each two neighbouring products in 16 bits, which must not overflow.
        pair_sums = rotated[:, ::2] + rotated[:, 1::2]
        max_magnitude = np.abs(np.hstack([rotated, pair_sums])).max(axis=1)
        scales = max_magnitude.clip(min=1e-12) / INT8_MAX
        return np.ascontiguousarray(np.round(rotated.T / scales), np.int8), scales


class HalfEmbeddingTable(rewriter.pattern.RewriteRuleClassBase):
    """Stores embedding tables in float16. They are most of a multilingual backbone's size."""

    def pattern(self, op: Any, table: ir.Value, ids: ir.Value) -> Any:
        return op.Gather(table, ids)

    def check(self, context: Any, table: Any, ids: ir.Value) -> Any:
        is_weights = table.is_initializer() and table.dtype == ir.DataType.FLOAT
        return is_weights and table.shape[0] >= MIN_HALF_TABLE_ROWS

    def rewrite(self, op: Any, table: Any, ids: ir.Value) -> Any:
        half = ir.tensor(table.const_value.numpy().astype(np.float16))
        rows = op.Gather(op.initializer(half, name=f"{table.name}.half"), ids)
        return op.Cast(rows, to=ir.DataType.FLOAT)


if __name__ == "__main__":
    export_network(*pickle.load(sys.stdin.buffer))
