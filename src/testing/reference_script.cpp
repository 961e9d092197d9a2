#include "testing/reference_script.hpp"

#include <csignal>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/process.hpp"
#include "formats/npy.hpp"
#include "opwright/sdk/elements.hpp"
#include "spec/variadic.hpp"
#include "testing/data.hpp"

namespace opwright {
namespace {

namespace fs = std::filesystem;

// Its arguments are the script, the version, and then triples of a role, a name and a value.
// The script may import its neighbours, but no file beside it or in the current folder may take the
// place of a module that is imported here.
constexpr const char* kDriver = R"(
import os, sys
script, version, *rest = sys.argv[1:]
sys.path = [*filter(None, sys.path)]
import runpy, signal
signal.alarm(600)
import numpy
inputs, attributes, outputs = {}, {}, {}
for role, name, value in zip(rest[0::3], rest[1::3], rest[2::3]):
    if role == "input": inputs[name] = numpy.load(value)
    if role == "part": inputs.setdefault(name, []).append(numpy.load(value))
    if role == "attribute": attributes[name] = numpy.atleast_1d(numpy.load(value))
    if role == "string": attributes[name] = value
    if role == "list": attributes[name] = []
    if role == "item": attributes[name].append(value)
    if role == "output": outputs[name] = value
sys.path.append(os.path.dirname(script))
results = runpy.run_path(script)["ref"](inputs, attributes, version)
for name, path in outputs.items():
    if name in results:
        numpy.save(path, results[name])
)";

// NumPy has no bfloat16.
std::string npy_of(const TensorView& tensor) {
  if (tensor.dtype != DType::bfloat16) return format_npy(tensor);
  return format_npy(convert_elements(tensor, DType::float32));
}

[[noreturn]] void report_failure(const fs::path& script, const ProgramResult& result) {
  const std::string ending = result.signal == 0 ? "failed"
                             : result.signal == SIGALRM
                                 ? "ran past the limit of 10 minutes"
                                 : fmt::format("was ended by signal {}", result.signal);
  fail(ErrorKind::unreadable, "the reference script {} {} under the python3 on PATH:\n{}",
       script.string(), ending, result.output);
}

}  // namespace

std::map<std::string, Tensor> run_reference_script(const fs::path& script, const OpSpec& declared,
                                                   const Call& call, Views inputs) {
  const ExpandedSpec expanded(declared, call.inputs.size());
  const OpSpec& spec = *expanded;
  ScratchFolder folder;
  std::vector<std::string> arguments = {
      "python3", "-B", "-u", "-c", kDriver, fs::absolute(script), spec.version};
  const auto pass = [&](const char* role, const std::string& name, const TensorView& tensor) {
    arguments.insert(arguments.end(), {role, name, folder.new_file("npy")});
    write_file(arguments.back(), npy_of(tensor));
  };
  for (std::size_t i = 0; i < std::min(spec.inputs.size(), call.inputs.size()); ++i) {
    const TensorSpec& input = spec.inputs[i];
    if (!input.part_of.empty()) {
      pass("part", input.part_of, inputs[i]);
    } else if (call.inputs[i]) {
      pass("input", input.name, inputs[i]);
    }
  }
  for (const AttributeSpec& attribute : spec.attributes) {
    const auto found = call.attributes.find(attribute.name);
    if (found == call.attributes.end()) continue;
    if (attribute.dtype) {
      pass(attribute.is_shape_input ? "input" : "attribute", attribute.name,
           tensor_of(found->second, *attribute.dtype));
    } else if (attribute.shape) {
      arguments.insert(arguments.end(), {"list", attribute.name, ""});
      for (const std::string& item : found->second.as_strings())
        arguments.insert(arguments.end(), {"item", attribute.name, item});
    } else {
      arguments.insert(arguments.end(), {"string", attribute.name, to_string(found->second)});
    }
  }
  std::map<std::string, std::string> output_files;
  for (const TensorSpec& output : spec.outputs)
    arguments.insert(arguments.end(),
                     {"output", output.name, output_files[output.name] = folder.new_file("npy")});

  if (const ProgramResult result = run_program(std::move(arguments)); result.status != 0)
    report_failure(script, result);
  std::map<std::string, Tensor> outputs;
  for (const auto& [name, file] : output_files) {
    if (fs::exists(file)) outputs[name] = read_npy(file);
  }
  return outputs;
}

}  // namespace opwright
