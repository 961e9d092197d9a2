"""NVIDIA's own specs all become projects that compile for every runtime."""

import os
from pathlib import Path

import pytest
import yaml
from projects import build, configure, libraries, opwright

SPECS = Path(os.environ.get("OPWRIGHT_EXTERNAL_DATA", "")) / "specs"
if not (SPECS / "tpg_sample.yml").exists():
    pytest.skip("OPWRIGHT_EXTERNAL_DATA has no specs", allow_module_level=True)


def names_its_tensors(path):
    root = yaml.safe_load(path.read_text())
    versions = root["versions"].values() if "versions" in root else root.values()
    return any(version.get("outputs") for version in versions)


def test_every_spec_compiles_or_says_why_not(tmp_path):
    names = []
    for path in [SPECS / "tpg_sample.yml", *sorted(SPECS.glob("*_PluginConfig.yaml"))]:
        name = f"project{len(names)}"
        arguments = ["generate", path, "--name", name, "-o", tmp_path / name]
        if not names_its_tensors(path):
            assert "list its tensors" in opwright(*arguments, status=1)
            continue
        opwright(*arguments)
        names.append(name)
        for source in (tmp_path / name).glob("src/*.cpp"):
            assert (source.read_text() + source.with_suffix(".cu").read_text()).count("\n") <= 80
    assert len(list(tmp_path.glob("project0/src/*.cu"))) == 6

    # As one build, which looks for the compilers only once.
    first = (tmp_path / names[0] / "CMakeLists.txt").read_text()
    folders = "".join(f"add_subdirectory({name})\n" for name in names)
    (tmp_path / "CMakeLists.txt").write_text(first[: first.index("opwright_add_plugin")] + folders)
    configure(tmp_path, "-GNinja", "-DCMAKE_BUILD_TYPE=None")
    build(tmp_path)
    for name in names:
        for library in libraries(tmp_path / "build" / name, name):
            opwright("list", "--library", library)
        assert "\n0 passed" in opwright(
            "test",
            f"{name}/spec.yaml",
            "--library",
            library,
            "--device=cpu",
            cwd=tmp_path,
            status=1,
        )
