"""The wheel in $OPWRIGHT_WHEEL as a file. wheel.sh runs this where it is installed."""

import os
import re
import subprocess
import zipfile
from pathlib import Path

import opwright

WHEEL = Path(os.environ["OPWRIGHT_WHEEL"])
PREFIX = Path(opwright.cmake_prefix())


def test_it_is_one_that_pypi_takes_for_every_later_python():
    assert re.fullmatch(r"opwright-[\d.]+-cp312-abi3-manylinux_2_\d+_\w+.*\.whl", WHEEL.name)
    assert WHEEL.stat().st_size < 100_000_000


def test_only_the_files_that_stand_alone_hold_the_kernels():
    # Each table of operators holds its spec, and this is a sentence of one.
    sentence = b"Normalises groups of channels, scales and shifts each channel"
    with zipfile.ZipFile(WHEEL) as archive:
        holders = {name for name in archive.namelist() if sentence in archive.read(name)}
        assert not [name for name in archive.namelist() if ".libs/" in name]
    plugins = {path.relative_to(PREFIX) for path in PREFIX.glob("lib/tensorrt-*/*.so")}
    others = [
        "lib/libopwright_onnxruntime.so",
        "lib/libopwright.so.1",
        "lib/opwright/libopwright_cxx.a",
    ]
    assert holders == {f"opwright/{name}" for name in (*plugins, *others)}


def test_no_file_looks_for_libraries_outside_it():
    files = [PREFIX / "bin/opwright", *PREFIX.glob("*.so"), *PREFIX.glob("lib/**/*_*.so")]
    dynamic = subprocess.check_output(["readelf", "--dynamic", *files], text=True)
    paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic)
    assert paths and all(re.fullmatch(r"\$ORIGIN[^:]*", path) for path in paths), paths


def test_the_c_library_links_by_its_usual_name(tmp_path):
    (tmp_path / "main.c").write_text(
        "#include <opwright/opwright.h>\nint main(void) { opwright_plan_destroy(0); }\n"
    )
    includes = [f"-I{PREFIX}/include", f"-I{PREFIX}/lib/opwright/include"]
    links = [f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lopwright"]
    subprocess.run(["cc", "main.c", *includes, *links], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)
