"""Make the test models, and note what the official parsers say of them.

Needs the packages onnx and ai-edge-litert. The weights are random.
"""

import json
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as tfl
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onnx import helper, numpy_helper

HERE = Path(__file__).parent
random = np.random.default_rng(0)


class TfliteBuilder:
    def __init__(self):
        self.model, self.graph = tfl.ModelT(), tfl.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [tfl.BufferT()], []
        self.graph.tensors, self.graph.operators = [], []

    def tensor(self, name, shape, dtype="FLOAT32", data=None):
        tensor = tfl.TensorT()
        tensor.name, tensor.shape, tensor.type = name, shape, getattr(tfl.TensorType, dtype)
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(tfl.BufferT())
            self.model.buffers[-1].data = np.frombuffer(data.tobytes(), np.uint8)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def weights(self, name, *shape):
        values = (random.normal(size=shape) / 8).astype(np.float16)
        stored = self.tensor(name, shape, "FLOAT16", values)
        return self.op("DEQUANTIZE", f"{name}/dequantize", shape, [stored])

    def integers(self, name, values):
        return self.tensor(name, [len(values)], "INT32", np.int32(values))

    def op(self, op_type, name, shape, inputs, options=None, **settings):
        code, operator = tfl.OperatorCodeT(), tfl.OperatorT()
        code.builtinCode = getattr(tfl.BuiltinOperator, op_type)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs, operator.outputs = inputs, [self.tensor(name, shape)]
        if options:
            operator.builtinOptionsType = getattr(tfl.BuiltinOptions, options)
            operator.builtinOptions = getattr(tfl, f"{options}T")(**settings)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return operator.outputs[0]

    def save(self, path, output):
        self.graph.inputs, self.graph.outputs = [0], [output]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(builder.Output())


def make_tflite(path, with_lrn=False):
    """A small CNN with half-precision weights. LRN is an operator that XNNPACK does not take."""
    b, image, steps = TfliteBuilder(), [1, 96, 96, 24], {"strideW": 1, "strideH": 1}
    x = b.tensor("image", [1, 96, 96, 3])
    bias = b.weights("bias", 24)
    stem = [x, b.weights("stem/w", 24, 3, 3, 3), bias]
    x = b.op("CONV_2D", "stem/conv", image, stem, "Conv2DOptions", **steps)
    for block in ("block1", "block2", "block3"):
        inputs = [x, b.weights(f"{block}/dw/w", 1, 3, 3, 24), bias]
        options = {"options": "DepthwiseConv2DOptions", "depthMultiplier": 1, **steps}
        y = b.op("DEPTHWISE_CONV_2D", f"{block}/dw", image, inputs, **options)
        inputs = [y, b.weights(f"{block}/pw/w", 24, 1, 1, 24), bias]
        y = b.op("CONV_2D", f"{block}/pw", image, inputs, "Conv2DOptions", **steps)
        x = b.op("ADD", f"{block}/add", image, [x, y], "AddOptions")
    if with_lrn:
        options = {"radius": 2, "bias": 1.0, "alpha": 0.1, "beta": 0.5}
        lrn = "LOCAL_RESPONSE_NORMALIZATION"
        x = b.op(lrn, "head/lrn", image, [x], "LocalResponseNormalizationOptions", **options)
    x = b.op("MEAN", "head/pool", [1, 24], [x, b.integers("axes", [1, 2])], "ReducerOptions")
    inputs = [x, b.weights("head/w", 10, 24), -1]
    x = b.op("FULLY_CONNECTED", "head/logits", [1, 10], inputs, "FullyConnectedOptions")
    b.save(path, x)


def make_rare_tflite(path):
    """The operators whose MACs are counted in other ways, and one whose code is past 127."""
    b = TfliteBuilder()
    x = b.tensor("image", [1, 4, 4, 2])
    inputs = [b.integers("size", [1, 8, 8, 3]), b.weights("up/w", 3, 2, 2, 2), x]
    x = b.op(
        "TRANSPOSE_CONV", "up", [1, 8, 8, 3], inputs, "TransposeConvOptions", strideW=2, strideH=2
    )
    x = b.op("BATCH_MATMUL", "gram", [1, 8, 3, 3], [x, x], "BatchMatMulOptions", adjX=True)
    b.save(path, b.op("GELU", "gelu", [1, 8, 3, 3], [x], "GeluOptions"))


def make_onnx(path, width, batch=1):
    """A small CNN with a residual block, an unnamed node, and weights in a Constant node."""
    nodes, constants = [], []

    def weights(name, *shape):
        values = (random.normal(size=shape) / 8).astype(np.float32)
        constants.append(numpy_helper.from_array(values, name))
        return name

    def op(op_type, scope, inputs, **attributes):
        name = f"/{scope}/{op_type}" if scope else ""
        output = f"{name or op_type}_output_0"
        nodes.append(helper.make_node(op_type, inputs, [output], name, **attributes))
        return output

    x = op("Conv", "stem", ["image", weights("stem.w", 12, 3, 3, 3)], strides=[2, 2], pads=[1] * 4)
    x = op("Relu", "stem", [x])
    for block in ("blocks.0", "blocks.1"):
        wide = width if block == "blocks.1" else 16
        inputs = [x, weights(f"{block}.expand", wide, 12, 3, 3), weights(f"{block}.b", wide)]
        y = op("Relu", f"{block}/expand", [op("Conv", f"{block}/expand", inputs, pads=[1] * 4)])
        y = op("Conv", f"{block}/project", [y, weights(f"{block}.project", 12, wide, 1, 1)])
        x = op("Add", block, [x, y])
    x = op("MaxPool", "head", [x], kernel_shape=[2, 2], strides=[2, 2])
    x = op("Flatten", None, [op("GlobalAveragePool", "head", [x])])
    weights("head.w", 5, 12)
    x = op("Gemm", "head", [x, op("Constant", "head", [], value=constants.pop())], transB=1)
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [batch, 3, 160, 160])
    logits = helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [batch, 5])
    graph = helper.make_graph(nodes, "wren", [image], [logits], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)


def ask_litert(path):
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(str(path), experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    tensors = {each["index"]: each for each in interpreter.get_tensor_details()}
    for op in interpreter._get_ops_details():
        output = tensors[op["outputs"][0]]
        yield [output["name"], op["op_name"], output["shape"].tolist(), output["dtype"].__name__]


def ask_onnx(path):
    graph = onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True).graph
    types = {each.name: each.type.tensor_type for each in (*graph.value_info, *graph.output)}
    for node in graph.node:
        output = types[node.output[0]]
        shape = [size.dim_value or None for size in output.shape.dim]
        yield [
            node.name,
            node.op_type,
            shape,
            helper.tensor_dtype_to_np_dtype(output.elem_type).name,
        ]


if __name__ == "__main__":
    make_tflite(HERE / "lark/lark.tflite")
    make_tflite(HERE / "lark_lrn/lark_lrn.tflite", with_lrn=True)
    make_rare_tflite(HERE / "rare.tflite")
    make_onnx(HERE / "wren/build=1/wren.onnx", 16)
    make_onnx(HERE / "wren/build=2/wren.onnx", 48, batch="N")
    answers = {
        path.relative_to(HERE).as_posix(): list(ask(path))
        for pattern, ask in (("*.tflite", ask_litert), ("*.onnx", ask_onnx))
        for path in sorted(HERE.rglob(pattern))
    }
    (HERE / "official.json").write_text(json.dumps(answers).replace("], [", "],\n[") + "\n")
