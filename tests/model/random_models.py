"""Random models near `optimize`'s patterns, with the flaws that a runtime overlooks.

Every step takes a float tensor of shape (batch, 8, height, width) and gives another.
"""

import contextlib
import dataclasses
import itertools
import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper, shape_inference

CHANNELS = 8
EXPORTED = (2, CHANNELS, 4, 6)


@dataclasses.dataclass(frozen=True)
class Tensor:
    name: str
    # What it had when the model was exported.
    shape: tuple

    def resized(self, axis, extent):
        return (*self.shape[:axis], extent, *self.shape[axis + 1 :])


@dataclasses.dataclass
class Body:
    is_function: bool = False
    nodes: list = dataclasses.field(default_factory=list)
    weights: list = dataclasses.field(default_factory=list)
    made: dict = dataclasses.field(default_factory=dict)


def info(name, shape, dtype=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


class Builder:
    def __init__(self, seed, flawed):
        """One seed gives the same computation with flaws and without."""
        self.random = random.Random(seed)
        self.flaws = random.Random(seed + 0.5)
        self.numbers = np.random.default_rng(seed)
        self.is_shuffled = flawed and self.flaws.random() < 0.5
        self.is_stale = flawed and self.flaws.random() < 0.6
        self.names_batch = self.flaws.random() < 0.4
        self.is_inferred = flawed and self.flaws.random() < 0.6
        self.opset = self.random.choice([18, 21])
        self.sizes = [self.random.choice(each) for each in ([0, 1, 2, 2, 3], [4, 7], [3, 6, 9])]
        self.is_empty = self.sizes[0] == 0
        self.counter = itertools.count()
        self.body = Body()
        self.depth = 0
        self.functions = []

    def chance(self, probability):
        return self.random.random() < probability

    def node(self, op_type, *inputs, **attributes):
        output = f"t{next(self.counter)}"
        names = [self.constant(each) if not isinstance(each, str) else each for each in inputs]
        self.body.nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def constant(self, values):
        tensor = numpy_helper.from_array(np.asarray(values), f"w{next(self.counter)}")
        if self.body.is_function or self.chance(0.3):
            return self.node("Constant", value=tensor)
        self.body.weights.append(tensor)
        return tensor.name

    def weights(self, *shape):
        values = self.numbers.standard_normal(shape, "f")
        if self.chance(0.8):
            return self.constant(values)
        return self.node("Cast", values.astype("d"), to=TensorProto.FLOAT)

    def declaration(self, tensor):
        if not self.is_stale:
            return info(tensor.name, [None] * 4)
        return info(tensor.name, tensor.resized(0, "N") if self.names_batch else tensor.shape)

    def tensor(self, name, shape):
        tensor = Tensor(name, shape)
        self.body.made[name] = tensor
        return tensor

    def value_info(self, body):
        return [self.declaration(each) for each in body.made.values()] if self.is_stale else []

    def steps(self, x, count):
        choices = [self.norm] * 4 + [self.scatter] * 2 + [self.resize] * 3 + [self.crop]
        choices += [self.messages] * 2
        if self.depth < 2:
            choices += [self.branch, self.loop, self.call, self.call]
        for _ in range(count):
            x = self.random.choice(choices)(x)
        return x

    def cut(self, x):
        """A Slice that changed nothing when the model was exported."""
        axis = self.random.choice([0, 2, 3])
        return self.tensor(self.node("Slice", x.name, [0], [x.shape[axis]], [axis]), x.shape)

    def resize(self, x):
        match self.random.randrange(6):
            case 0:
                name = self.node("MaxPool", x.name, kernel_shape=[1, 1], strides=[2, 1])
                shape = x.resized(2, (x.shape[2] + 1) // 2)
            case 1:
                name = self.node("Concat", x.name, x.name, axis=3)
                shape = x.resized(3, 2 * x.shape[3])
            case 2:  # There is no shape rule for it.
                name = self.node("Einsum", x.name, equation="nchw->ncwh")
                shape = (*x.shape[:2], x.shape[3], x.shape[2])
            case 3:
                name, shape = self.node("Conv", x.name, self.weights(8, 8, 1, 1)), x.shape
            case 4:
                name, shape = self.node("Div", x.name, np.float32(1)), x.shape
            case _:
                return self.cut(x)
        return self.tensor(name, shape)

    def term(self, x):
        """Something that broadcasts over `x`."""
        match self.random.randrange(5):
            case 0:
                return self.weights(*self.random.choice([(8, 1, 1), (1, 8, 1, 1), (1,)]))
            case 1:
                axes = self.random.choice([[2, 3], [3], [0], [0, 2, 3], [1]])
                return self.node("Tanh", self.node("ReduceSum", x.name, axes))
            case 2:
                return x.name
            case 3:
                return self.tensor(self.node("Einsum", x.name, equation="nchw->nchw"), x.shape).name
        return self.node("Tanh", x.name)

    def either_way(self, op_type, *inputs):
        return self.node(op_type, *self.random.sample(inputs, 2))

    def norm(self, x):
        for _ in range(self.random.choice([0, 1, 1, 2])):
            x = self.tensor(self.either_way("Add", x.name, self.term(x)), x.shape)
        if self.chance(0.3):
            x = self.cut(x)
        groups = self.random.choice([1, 2, 4, 8])
        form = self.exported_norm if self.is_empty or self.chance(0.7) else self.standard_norm
        y = self.tensor(form(x, groups), x.shape)
        if self.chance(0.5):
            gate = self.node("Sigmoid", y.name)
            y = self.tensor(
                self.either_way("Mul", (y if self.chance(0.8) else x).name, gate), x.shape
            )
        return (
            self.tensor(self.either_way("Add", y.name, x.name), x.shape) if self.chance(0.2) else y
        )

    def standard_norm(self, x, groups):
        gamma, beta = (self.weights(CHANNELS if self.opset == 21 else groups) for _ in range(2))
        return self.node("GroupNormalization", x.name, gamma, beta, num_groups=groups, epsilon=0.1)

    def grouped_shape(self, x, groups):
        if not self.is_empty:
            return [0, groups, -1]
        pixels = self.node("Shape", x.name, start=2)
        return self.node("Concat", [0, groups, CHANNELS // groups], pixels, axis=0)

    def exported_norm(self, x, groups):
        is_bare = groups == CHANNELS and self.chance(0.5)
        y = x.name if is_bare else self.node("Reshape", x.name, self.grouped_shape(x, groups))
        scale = np.full(groups, 1 if self.chance(0.9) else 2, "f")
        y = self.node("InstanceNormalization", y, scale, np.zeros(groups, "f"), epsilon=0.1)
        if self.body.is_function and self.chance(0.2):
            epsilon = self.body.nodes[-1].attribute[0]
            epsilon.ClearField("f")
            epsilon.ref_attr_name = "amount"
        if not is_bare:
            y = self.tensor(self.node("Reshape", y, self.node("Shape", x.name)), x.shape).name
        for op_type in ("Mul", "Add"):
            if self.chance(0.85):
                operand = self.weights(8, 1, 1) if self.chance(0.8) else self.term(x)
                y = self.either_way(op_type, y, operand)
        return y

    def scatter(self, x):
        updates = self.tensor(self.node("Tanh", x.name), x.shape) if self.chance(0.7) else x
        if self.chance(0.4):
            updates = self.cut(updates)
        shape = self.random.choice([(), (8, 1, 1), (1, 8, 1, 1)])
        index = self.numbers.integers(-CHANNELS, CHANNELS, shape)
        indices = self.node("Expand", index, self.node("Shape", updates.name))
        for _ in range(self.random.choice([1, 1, 2])):
            values = updates.name
            if self.chance(0.3):
                values = self.node("Slice", values, [0] * 4, self.node("Shape", indices))
            reduction = self.random.choice(["add", "add", "mul", "min", "max", "none"])
            if reduction == "mul":  # Or it could overflow.
                values = self.node("Tanh", values)
            name = self.node(
                "ScatterElements", x.name, indices, values, axis=1, reduction=reduction
            )
            x = self.tensor(name, x.shape)
        return x

    def row_indices(self, x):
        """Three for each sample of x, whatever its batch, as a column."""
        batch = self.node("Squeeze", self.node("Shape", x.name, end=1), [0])
        numbers = self.node("Range", np.int64(0), self.node("Mul", batch, np.int64(3)), np.int64(1))
        for _ in range(2):
            shifted = self.node("Mul", numbers, self.numbers.integers(1, 9))
            rows = self.node("Mod", shifted, self.node("Max", batch, np.int64(1)))
            yield self.node("Unsqueeze", rows, [1])

    def messages(self, x):
        sources, targets = self.row_indices(x)
        if self.chance(0.5):
            name = self.node("GatherND", x.name, sources)
        else:
            name = self.node("Gather", x.name, self.node("Squeeze", sources, [1]))
        updates = self.tensor(name, x.resized(0, 3 * x.shape[0]))
        if self.chance(0.6):
            edges = self.node("Cast", self.node("Unsqueeze", targets, [2, 3]), to=TensorProto.FLOAT)
            shape = self.random.choice([(1,), (8, 1, 1), (8, 1, 1), (1, 1, 1)])
            weights = self.node("Cos", self.node("Add", edges, self.weights(*shape)))
            weights = weights if self.chance(0.8) else self.weights(*shape)
            updates = self.tensor(self.either_way("Mul", updates.name, weights), updates.shape)
        if self.chance(0.2):
            updates = self.tensor(self.node("Tanh", updates.name), updates.shape)
        data = self.node("ConstantOfShape", self.node("Shape", x.name))
        data, op_type = self.random.choice([data, x.name]), "ScatterND"
        if self.chance(0.6):
            column = self.node("Unsqueeze", targets, [2, 3])
            targets = self.node("Expand", column, self.node("Shape", updates.name))
            op_type = "ScatterElements"
        reduction = self.random.choice(["add", "add", "min", "max"])
        name = self.node(op_type, data, targets, updates.name, reduction=reduction)
        return self.tensor(self.node("Add", name, x.name), x.shape)

    def crop(self, x):
        if self.is_empty:
            return self.resize(x)
        boxes = self.numbers.uniform(0.1, 0.9, (2, 4)).astype("f")
        inputs = x.name, boxes, np.zeros(2, "i"), np.int32([3, 5])
        return self.tensor(
            self.node("CropAndResize", *inputs, domain="com.microsoft"), (2, 8, 3, 5)
        )

    @contextlib.contextmanager
    def inside(self, is_function=False):
        outer, self.body = self.body, Body(is_function or self.body.is_function)
        self.depth += 1
        yield self.body
        self.depth -= 1
        self.body = outer

    def shuffle(self, body):
        # The runtime takes any order only in the model's own graph.
        if self.is_shuffled and (body is self.body or self.flaws.random() < 0.3):
            self.flaws.shuffle(body.nodes)

    def graph(self, body, inputs, outputs):
        self.shuffle(body)
        listed = {value.name for value in inputs + outputs}
        declared = [value for value in self.value_info(body) if value.name not in listed]
        return helper.make_graph(
            body.nodes, "g", inputs, outputs, body.weights, value_info=declared
        )

    def branch(self, x):
        branches = {}
        first = next(self.counter)
        for name in ("then_branch", "else_branch"):
            # Each may have the other's names.
            self.counter = itertools.count(first)
            with self.inside() as body:
                y = self.steps(x, 2)
            branches[name] = self.graph(body, [], [self.declaration(y)])
        self.counter = itertools.count(first + (1000 if self.depth else 100_000))
        flag = self.node(
            "Greater", self.node("Size", x.name), np.int64(self.random.choice([0, 400]))
        )
        return self.tensor(self.node("If", flag, **branches), y.shape)

    def loop(self, x):
        count, go, state = (f"t{next(self.counter)}" for _ in range(3))
        state = Tensor(state, x.shape)
        with self.inside() as body:
            again = self.node("Identity", go)
            y = self.steps(state, 2)
        flags = [info(name, [], TensorProto.BOOL) for name in (go, again)]
        inputs = [info(count, [], TensorProto.INT64), flags[0], self.declaration(state)]
        graph = self.graph(body, inputs, [flags[1], self.declaration(y)])
        return self.tensor(self.node("Loop", np.int64(2), np.True_, x.name, body=graph), y.shape)

    def call(self, x):
        with self.inside(is_function=True) as body:
            # The caller has this name too.
            y = self.steps(Tensor("x", x.shape), 2)
        self.shuffle(body)
        # The runtime finds an overload only from the model's own graph.
        number = str(len(self.functions))
        op_type, overload = ("F", number) if self.depth == 0 else ("F" + number, "")
        function = helper.make_function(
            "local", op_type, ["x"], [y.name], body.nodes, self.imports()
        )
        function.overload = overload
        function.attribute_proto.append(helper.make_attribute("amount", 0.1))
        function.value_info.extend(self.value_info(body))
        self.functions.append(function)
        for _ in range(self.random.choice([1, 2])):
            passed = {"amount": 0.3} if self.chance(0.5) else {}
            name = self.node(op_type, x.name, domain="local", overload=overload, **passed)
            x = self.tensor(name, y.shape)
        return x

    def imports(self):
        versions = {"": self.opset, "local": 1, "com.microsoft": 1}
        return [helper.make_opsetid(domain, version) for domain, version in versions.items()]

    def model(self):
        names = self.random.choice(["NHW", "NHW", [None] * 3, [None, "H", "W"], self.sizes])
        inputs = [info("x", [names[0], CHANNELS, *names[1:]])]
        y = self.steps(Tensor("x", EXPORTED), self.random.randint(2, 5))
        taps = [each for each in self.body.made.values() if each != y and self.chance(0.1)]
        if self.chance(0.2):
            inputs += [
                info(w.name, w.dims, w.data_type) for w in self.body.weights if self.chance(0.3)
            ]
        graph = self.graph(self.body, inputs, [self.declaration(each) for each in (y, *taps)])
        model = helper.make_model(
            graph, ir_version=10, opset_imports=self.imports(), functions=self.functions
        )
        return shape_inference.infer_shapes(model) if self.is_inferred else model

    def feeds(self, model):
        """They replace the float weights that a caller may replace."""
        shape = (self.sizes[0], CHANNELS, *self.sizes[1:])
        inputs = {value.name for value in model.graph.input}
        return {"x": self.numbers.standard_normal(shape, "f")} | {
            weight.name: np.asarray(numpy_helper.to_array(weight) * np.float32(0.9))
            for weight in model.graph.initializer
            if weight.name in inputs and weight.data_type == TensorProto.FLOAT
        }
