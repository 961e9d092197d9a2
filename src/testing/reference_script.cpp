#include "testing/reference_script.hpp"

#include <csignal>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "formats/npy.hpp"
#include "opwright/sdk/elements.hpp"
#include "spec/variadic.hpp"
#include "testing/data.hpp"

namespace opwright {
namespace {

namespace fs = std::filesystem;

// Its argument is the script. A request names a file of words, each ended by a zero byte: the
// function, the version, and then triples of a role, a name and a value.
// The script may import its neighbours, but no file beside it or in the current folder may take the
// place of a module that is imported here.
constexpr const char* kDriver = R"(
import os, sys
script = sys.argv[1]
sys.path = [*filter(None, sys.path)]
import runpy, signal, traceback
signal.alarm(600)
import numpy
os.set_inheritable(3, False)
sys.path.append(os.path.dirname(script))
functions = runpy.run_path(script)

def answer(function, version, *rest):
    inputs, attributes, paths = {}, {}, {}
    if function == "make_inputs" and function not in functions: return
    for role, name, value in zip(rest[0::3], rest[1::3], rest[2::3]):
        if role == "input": inputs[name] = numpy.load(value)
        if role == "part": inputs.setdefault(name, []).append(numpy.load(value))
        if role == "attribute": attributes[name] = numpy.atleast_1d(numpy.load(value))
        if role == "string": attributes[name] = value
        if role == "list": attributes[name] = []
        if role == "item": attributes[name].append(value)
        if role == "result": paths[name] = value
    for name, result in functions[function](inputs, attributes, version).items():
        is_parts = name not in paths and name + ".0" in paths
        for key, array in ((f"{name}.{i}", x) for i, x in enumerate(result)) if is_parts else [(name, result)]:
            if key in paths: numpy.save(paths[key], array)
            elif function == "make_inputs": raise KeyError(f"make_inputs returned {key!r}, which is no input")

for line in open(3, "rb"):
    signal.alarm(600)
    try:
        with open(line[:-1], "rb") as request:
            answer(*map(os.fsdecode, request.read().split(b"\0")[:-1]))
        status = 0
    except Exception:
        traceback.print_exc()
        status = 1
    signal.alarm(0)
    os.write(3, bytes([status]))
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

std::shared_ptr<ReferenceScript> ReferenceScript::open(const fs::path& file) {
  static std::map<fs::path, std::weak_ptr<ReferenceScript>> opened;
  std::weak_ptr<ReferenceScript>& known = opened[fs::absolute(file)];
  std::shared_ptr<ReferenceScript> script = known.lock();
  if (!script) known = script = std::make_shared<ReferenceScript>(file);
  return script;
}

ReferenceScript::ReferenceScript(const fs::path& file)
    : file_(file), python_({"python3", "-B", "-u", "-c", kDriver, fs::absolute(file)}) {}

std::map<std::string, Tensor> ReferenceScript::outputs(const OpSpec& spec, const Call& call,
                                                       Views inputs) {
  return ask("ref", *ExpandedSpec(spec, call.inputs.size()), call, inputs, spec.outputs);
}

std::map<std::string, Tensor> ReferenceScript::inputs(const OpSpec& spec, const Call& call,
                                                      Views made_up) {
  const ExpandedSpec expanded(spec, call.inputs.size());
  return ask("make_inputs", *expanded, call, made_up, (*expanded).inputs);
}

std::map<std::string, Tensor> ReferenceScript::ask(const char* function, const OpSpec& spec,
                                                   const Call& call, Views inputs,
                                                   const std::vector<TensorSpec>& results) {
  ScratchFolder folder;
  std::vector<std::string> arguments = {function, spec.version};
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
  std::map<std::string, std::string> result_files;
  for (const TensorSpec& result : results)
    arguments.insert(arguments.end(),
                     {"result", result.name, result_files[result.name] = folder.new_file("npy")});

  std::string words;
  for (const std::string& word : arguments) words.append(word, 0, word.find('\0')).push_back('\0');
  const std::string request = folder.new_file("request");
  write_file(request, words);
  if (const ProgramResult result = python_.ask(request); result.status != 0)
    report_failure(file_, result);
  std::map<std::string, Tensor> tensors;
  for (const auto& [name, file] : result_files) {
    if (fs::exists(file)) tensors[name] = read_npy(file);
  }
  return tensors;
}

}  // namespace opwright
