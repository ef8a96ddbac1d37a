"""A default model on the CPU: ONNX Runtime, with its large products in 8-bit integers.

The graph is made here from the model's own weights, so there is nothing more to download and a model folder serves
as it is. Each text is run alone and unpadded, so its vector does not depend on its company.
"""

import os
from functools import lru_cache
from typing import Any

import numpy as np

from synthsieve.index.semantic.default_models import HEADS, WIDTH, WORD_EMBEDDINGS, DefaultFiles
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.tables import cached_table

# Without VNNI, a CPU adds two products of a byte and a weight in 16 bits. With weights up to this, they always fit.
_LARGEST_WEIGHT = 64
_NORM_EPSILON = 1e-12
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_INPUT = "embeddings"


class Int8Network:
    """It may be called from many threads, and uses only the caller's."""

    def __init__(self, files: DefaultFiles) -> None:
        self.tokenizer, self.most_tokens = files.tokenizer, files.model.most_tokens
        self._session = _session(files)
        self._words = files.tensors.get_slice(WORD_EMBEDDINGS)  # read by the row: the whole may be 400 MB
        first_segment = files.tensor("embeddings.token_type_embeddings.weight")[0]
        self._positions = files.tensor("embeddings.position_embeddings.weight") + first_segment

    def vectors(self, texts: list[str], tokens: list[list[int]]) -> Floats:
        """Return a vector for each text, given its tokens."""
        return np.stack([self._vector(of_text) for of_text in tokens])

    def _vector(self, tokens: list[int]) -> Floats:
        embeddings = np.stack([self._words[token] for token in tokens]) + self._positions[: len(tokens)]
        (states,) = self._session.run(None, {_INPUT: embeddings[None]})
        mean: Floats = states[0].mean(axis=0)
        return mean


@lru_cache(maxsize=2)
def _session(files: DefaultFiles) -> Any:
    """Return the loaded graph. It is built once and kept with the kernels, as importing `onnx` takes a second."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the runtime reports its use over the network
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for each length of text
    graph = cached_table(f"int8-{files.model.weights}", lambda: _Graph(files).serialised())
    # The runtime's fused sum and normalisation is five times as slow as the two apart.
    slower = ["SkipLayerNormFusion"]
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower)


class _Graph:
    """Builds BERT's layers. Each method adds nodes, and returns the name of their result."""

    def __init__(self, files: DefaultFiles) -> None:
        import onnx

        self._onnx, self._files = onnx, files
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialised(self) -> bytes:
        """Return the model that takes a text's input embeddings and gives its tokens' last states."""
        states = self._normalised(_INPUT, "embeddings.LayerNorm")
        for layer in range(self._files.model.layers):
            states = self._layer(states, f"encoder.layer.{layer}")
        helper, floats = self._onnx.helper, self._onnx.TensorProto.FLOAT
        given, result = (helper.make_tensor_value_info(name, floats, [1, "tokens", WIDTH]) for name in (_INPUT, states))
        graph = helper.make_graph(self._nodes, "bert", [given], [result], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(helper.make_model(graph, ir_version=8, opset_imports=operators).SerializeToString())

    def _layer(self, states: str, name: str) -> str:
        projections = [self._linear(states, f"{name}.attention.self.{role}") for role in ("query", "key", "value")]
        attended = self._node("MultiHeadAttention", *projections, domain=_RUNTIME, num_heads=HEADS)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        states = self._normalised(self._node("Add", attended, states), f"{name}.attention.output.LayerNorm")
        hidden = self._node("Gelu", self._linear(states, f"{name}.intermediate.dense"), domain=_RUNTIME)
        hidden = self._linear(hidden, f"{name}.output.dense")
        return self._normalised(self._node("Add", hidden, states), f"{name}.output.LayerNorm")

    def _linear(self, states: str, name: str) -> str:
        """The runtime rounds all tokens on one scale, which a few large ones would set. So each is scaled first."""
        weights, bias = self._files.tensor(f"{name}.weight"), self._files.tensor(f"{name}.bias")
        steps = np.abs(weights).max(axis=1) / _LARGEST_WEIGHT
        rounded = np.rint(weights / steps[:, None]).astype(np.int8).T
        largest = self._node("ReduceMax", self._node("Abs", states), axes=[-1])
        scaled = self._node("Div", states, largest)
        product = self._node(
            "DynamicQuantizeMatMul", scaled, self._constant(rounded), self._constant(steps), domain=_RUNTIME
        )
        return self._node("Add", self._node("Mul", product, largest), self._constant(bias))

    def _normalised(self, states: str, name: str) -> str:
        scale, shift = (self._constant(self._files.tensor(f"{name}.{kind}")) for kind in ("weight", "bias"))
        return self._node("LayerNormalization", states, scale, shift, epsilon=_NORM_EPSILON)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        result = f"node{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [result], **attributes))
        return result

    def _constant(self, array: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
