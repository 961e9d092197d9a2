#include "generate/starters.hpp"

#include <fmt/ranges.h>

namespace opwright::generate {
namespace {

constexpr std::string_view kBuildFile = R"(cmake_minimum_required(VERSION 3.22)
project({library} LANGUAGES CXX)
enable_testing()

# Without PYTHONPATH, since pip hides the installed packages from a build with it.
execute_process(COMMAND ${{CMAKE_COMMAND}} -E env --unset=PYTHONPATH opwright --prefix
  OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(opwright {version} REQUIRED COMPONENTS plugin HINTS "${{prefix}}")

opwright_add_plugin({library} SPEC spec.yaml)
)";

constexpr std::string_view kPackageFile = R"([build-system]
requires = ["scikit-build-core>=0.10"{triton}]
build-backend = "scikit_build_core.build"

[project]
name = "{distribution}"
version = "0.1.0"
dependencies = ["opwright>={version}"]

[tool.scikit-build]
wheel.packages = []
wheel.py-api = "py3"
)";

constexpr std::string_view kReadme = R"(# {library}

`spec.yaml` describes the operators, and `src/` holds their kernels. The rest
comes from opwright. After editing either, build again:

```sh
cmake -S . -B build
cmake --build build
ctest --test-dir build --output-on-failure
```

| Runtime | Load it with | Then use |
|---|---|---|
| Command line | `opwright list --library build/lib{library}.so` | `shapes`, `run`, `test`, `bench` |
| PyTorch | `opwright.torch.load_library("build/lib{library}.so")` | `torch.ops.{library}` |
| ONNX Runtime | `options.register_custom_ops_library("build/lib{library}_onnxruntime.so")` | Nodes of the spec's `domain`, or else `{library}` |
| TensorRT 11, likewise others | `trtexec --dynamicPlugins=build/tensorrt-11/lib{library}_tensorrt.so` | Nodes of the operator's name |

To ship it, use `cmake --install build --prefix DIR`, or `pip wheel --no-deps .` for the package `{library}`.
)";

constexpr std::string_view kCpuFile =
    R"(#include "operators.hpp"  // The build writes it from spec.yaml.

// Called only with what the spec allows. It is also the reference that `cuda` is tested against,
// unless the spec names a reference_script.
{members}void {name_space}::cpu(
    const Tensors& tensors, const Attributes& attributes, const opwright::Context& context) {{
  opwright::not_implemented("{name_space}::cpu");
}}
)";

constexpr std::string_view kPortableFile = R"(#include <opwright/portable.hpp>

#include "operators.hpp"  // The build writes it from spec.yaml.

// Compiled for each device. Call opwright::portable's map, reduce_then_map, gather or for_each.
{members}void {name_space}::cpu_and_cuda(
    const Tensors& tensors, const Attributes& attributes, const opwright::Context& context) {{
  opwright::not_implemented("{name_space}::cpu_and_cuda");
}}
)";

constexpr std::string_view kShapeFunction = R"(
// The spec lacks a rule for the shape of {outputs}. Add it there, or give it here:
//   shapes.{output} = {{shapes.{input}[0], shapes.{input}[1] / 2}};
void {name_space}::infer_shapes(const Shapes& shapes, const Attributes& attributes) {{}}
)";

constexpr std::string_view kCudaFile = R"(#include <opwright/plugin.cuh>

#include "operators.hpp"

// Launch on context.stream, and neither allocate nor wait, so that a CUDA graph can capture it.
// TensorRT's builder runs this on made-up data, so check any index that comes from a tensor.
void {name_space}::cuda(
    const Tensors& tensors, const Attributes& attributes, const opwright::Context& context) {{
  opwright::not_implemented("{name_space}::cuda");
}}
)";

std::string member_list(const OperatorNames& op) {
  std::string lines = fmt::format("//   tensors: {} -> {}\n", fmt::join(op.inputs, ", "),
                                  fmt::join(op.outputs, ", "));
  if (!op.attributes.empty())
    lines += fmt::format("//   attributes: {}\n", fmt::join(op.attributes, ", "));
  return lines;
}

// Empty if the spec has every rule.
std::string shape_function(const OperatorNames& op) {
  std::vector<std::string> open;
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    if (lacks_shape_rule(op.spec.outputs[i])) open.push_back(op.outputs[i]);
  }
  if (open.empty()) return {};
  return fmt::format(kShapeFunction, fmt::arg("name_space", op.name_space()),
                     fmt::arg("outputs", fmt::to_string(fmt::join(open, ", "))),
                     fmt::arg("output", open.front()), fmt::arg("input", op.inputs.front()));
}

std::vector<File> sources_of(const OperatorNames& op, Starters starters,
                             const std::filesystem::path& folder) {
  const auto filled = [&](std::string_view pattern) {
    return fmt::format(fmt::runtime(pattern), fmt::arg("name_space", op.name_space()),
                       fmt::arg("members", member_list(op)));
  };
  const std::string cpu = fmt::format("src/{}.cpp", op.stem);
  const std::string cuda = fmt::format("src/{}.cu", op.stem);
  const std::string portable = fmt::format("src/{}.portable.cpp", op.stem);
  const auto is_there = [&](const std::string& name) { return exists(folder / name); };
  const std::string shapes = shape_function(op);
  const bool is_portable =
      is_there(portable) || (starters == Starters::portable && !is_there(cpu) && !is_there(cuda));
  if (!is_portable && !op.spec.triton)
    return {{cpu, filled(kCpuFile) + shapes}, {cuda, filled(kCudaFile)}};
  std::vector<File> files;
  if (!op.spec.triton) files.push_back({portable, filled(kPortableFile)});
  if (!shapes.empty()) files.push_back({cpu, "#include \"operators.hpp\"\n" + shapes});
  return files;
}

// The name of a distribution must start and end with a letter or a digit.
std::string_view distribution_name(std::string_view library) {
  const std::size_t first = library.find_first_not_of('_');
  if (first == std::string_view::npos) return "operators";
  return library.substr(first, library.find_last_not_of('_') + 1 - first);
}

}  // namespace

std::vector<File> starter_files(std::string_view library,
                                const std::vector<OperatorNames>& operators, Starters starters,
                                const std::filesystem::path& folder) {
  const bool needs_triton = std::ranges::any_of(
      operators, [](const OperatorNames& op) { return op.spec.triton.has_value(); });
  const auto filled = [&](std::string_view pattern) {
    return fmt::format(fmt::runtime(pattern), fmt::arg("library", library),
                       fmt::arg("distribution", distribution_name(library)),
                       fmt::arg("triton", needs_triton ? R"(, "triton")" : ""),
                       fmt::arg("version", OPWRIGHT_MINOR_VERSION));
  };
  std::vector<File> files = {{"CMakeLists.txt", filled(kBuildFile)},
                             {"README.md", filled(kReadme)},
                             {"pyproject.toml", filled(kPackageFile)}};
  for (const OperatorNames& op : operators) {
    if (!introduces_kernel(op, operators)) continue;
    for (File& file : sources_of(op, starters, folder)) files.push_back(std::move(file));
  }
  return files;
}

}  // namespace opwright::generate
