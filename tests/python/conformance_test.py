"""Every conformance case through each array library, judged by the harness of `opwright test`."""

import os
from pathlib import Path

import harness
import opwright
import pytest
from opwright import _arrays, _native

OWN_FILES = sorted(Path(__file__).parents[2].glob("operators/*/cases/*.json"))
FUNCTIONS = {function.name: function for function in _native.builtin_functions()}
NO_BFLOAT16 = "this library cannot exchange bfloat16"
DLPACK_BFLOAT = 4


def check_cases(file, kind, call=None):
    def adopt(array):
        if array is None:
            return None
        if kind.name != "torch" and harness.type_code(array) == DLPACK_BFLOAT:
            raise ValueError(NO_BFLOAT16)
        return kind.module.from_dlpack(array)

    def host(name, inputs, attributes, outputs):
        function = FUNCTIONS[name]
        inputs = [adopt(array) for array in inputs]
        outputs = [adopt(array) for array in outputs if array is not None]
        arguments = [*inputs, *map(attributes.get, function.attribute_names)]
        if function.takes_num_outputs:
            arguments.append(len(outputs) or None)
        results = (call or _arrays.arrays_like(inputs[0]).call)(name, *arguments)
        opwright.check_errors()
        results = results if function.output_count > 1 else [results]
        for output, result in zip(outputs, results, strict=True):
            assert (result.shape, result.dtype) == (output.shape, output.dtype)
            output[...] = result

    failures = harness.run_cases(str(file), kind.device == "cuda", host)
    judged = {name: text for name, text in failures.items() if NO_BFLOAT16 not in text}
    assert judged
    assert {name: text for name, text in judged.items() if text} == {}
    print(f"{file.name}: {len(judged)} of {len(failures)} cases ran in {kind.name}, {kind.device}")


@pytest.mark.parametrize("file", OWN_FILES, ids=lambda file: file.stem)
def test_own_cases(file, kind):
    check_cases(file, kind)


class TestExternal:
    def test_cases(self, kind):
        folder = os.environ.get("OPWRIGHT_EXTERNAL_DATA")
        if not folder:
            pytest.skip("OPWRIGHT_EXTERNAL_DATA is not set")
        check_cases(Path(folder) / "cases" / "SkipGroupNorm.test.json", kind)
