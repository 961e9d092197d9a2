import sys
import types
from importlib.machinery import ModuleSpec

import opwright
import pytest
from opwright import _paths


@pytest.fixture
def built_for_10_and_11(tmp_path, monkeypatch):
    for major in (10, 11):
        (tmp_path / "lib" / f"tensorrt-{major}").mkdir(parents=True)
        (tmp_path / "lib" / f"tensorrt-{major}" / "libopwright_tensorrt.so").touch()
    monkeypatch.setattr(_paths, "PREFIX", tmp_path)
    monkeypatch.setitem(sys.modules, "tensorrt", None)


def test_the_newest_tensorrt_is_the_default(built_for_10_and_11):
    assert "tensorrt-11" in opwright.tensorrt_library()
    assert "tensorrt-10" in opwright.tensorrt_library(10)


def test_the_installed_tensorrt_comes_first(built_for_10_and_11, monkeypatch):
    installed = types.SimpleNamespace(__version__="10.16.0", __spec__=ModuleSpec("tensorrt", None))
    monkeypatch.setitem(sys.modules, "tensorrt", installed)
    assert "tensorrt-10" in opwright.tensorrt_library()


def test_a_missing_tensorrt_says_how_to_add_it(built_for_10_and_11):
    with pytest.raises(FileNotFoundError, match=r"TensorRT 8 \(it has 10, 11\).*TensorRT_ROOT"):
        opwright.tensorrt_library(8)
