#include "generate/starters.hpp"

#include <fmt/ranges.h>

namespace opwright::generate {
namespace {

constexpr std::string_view kBuildFile = R"(cmake_minimum_required(VERSION 3.22)
project({library} LANGUAGES CXX)
enable_testing()

find_package(opwright {version} REQUIRED COMPONENTS plugin HINTS {prefix})

opwright_add_plugin({library} SPEC spec.yaml)
)";

constexpr std::string_view kReadme = R"(# {library}

`spec.yaml` describes the operators, and `src/` holds a CPU and a CUDA function for each. The rest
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

std::string cpu_file(const OperatorNames& op) {
  std::string text = fmt::format(kCpuFile, fmt::arg("name_space", op.name_space()),
                                 fmt::arg("members", member_list(op)));
  std::vector<std::string> open;
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    if (lacks_shape_rule(op.spec.outputs[i])) open.push_back(op.outputs[i]);
  }
  if (open.empty()) return text;
  return text + fmt::format(kShapeFunction, fmt::arg("name_space", op.name_space()),
                            fmt::arg("outputs", fmt::to_string(fmt::join(open, ", "))),
                            fmt::arg("output", open.front()), fmt::arg("input", op.inputs.front()));
}

}  // namespace

std::vector<File> starter_files(std::string_view library,
                                const std::vector<OperatorNames>& operators,
                                const std::filesystem::path& prefix) {
  std::vector<File> files = {
      {"CMakeLists.txt", fmt::format(kBuildFile, fmt::arg("library", library),
                                     fmt::arg("version", OPWRIGHT_MINOR_VERSION),
                                     fmt::arg("prefix", cmake_literal(prefix.string())))},
      {"README.md", fmt::format(kReadme, fmt::arg("library", library))},
  };
  for (const OperatorNames& op : operators) {
    if (!introduces_kernel(op, operators)) continue;
    files.push_back({fmt::format("src/{}.cpp", op.stem), cpu_file(op)});
    files.push_back({fmt::format("src/{}.cu", op.stem),
                     fmt::format(kCudaFile, fmt::arg("name_space", op.name_space()))});
  }
  return files;
}

}  // namespace opwright::generate
