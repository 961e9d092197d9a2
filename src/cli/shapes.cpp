#include <fmt/ranges.h>

#include <filesystem>

#include "cli/arguments.hpp"
#include "cli/command.hpp"
#include "cli/library_option.hpp"
#include "cli/say.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "formats/spec_file.hpp"
#include "opwright/operator.hpp"
#include "spec/bind.hpp"
#include "spec/variadic.hpp"

namespace opwright::cli {
namespace {

// As 2x64x320, 2x64x320:float16 or 2x64x8x8:float16:channels_last.
TensorDesc parse_tensor(const std::string& text) {
  const std::string lower = lower_case(text);
  const std::vector<std::string_view> parts = split(lower, ':');
  const auto fail_to_read = [&](std::string_view why) {
    fail(ErrorKind::unreadable, "cannot read the tensor '{}': {}", text, why);
  };
  if (parts.empty() || parts.size() > 3 || parts[0].empty())
    fail_to_read("write it as 2x64x320:float16");
  Dims shape;
  for (const std::string_view piece : split(parts[0] == "scalar" ? "" : parts[0], 'x')) {
    shape.push_back(parse_int(piece).value_or(-1));
    if (shape.back() < 0)
      fail_to_read(fmt::format("'{}' is not an extent; write a shape as 2x64x320", piece));
  }
  TensorDesc desc(DType::float32, shape);
  if (parts.size() > 1) {
    const std::optional<DType> dtype = parse_dtype(parts[1]);
    if (!dtype)
      fail_to_read(
          fmt::format("unknown type '{}'{}", parts[1], suggestion(parts[1], dtype_names())));
    desc.dtype = dtype.value_or(desc.dtype);
  }
  if (parts.size() > 2 && parts[2] != "linear") {
    if (parts[2] != "channels_last") fail_to_read("the format is linear or channels_last");
    desc.strides = channels_last_strides(shape);
  }
  return desc;
}

// Stands for weights, of which only the shape matters here.
Attribute placeholder(const AttributeSpec& attribute, const Dims& shape) {
  constexpr std::int64_t kMostElements = 1 << 26;
  if (product(shape) > kMostElements) {
    fail(ErrorKind::unreadable, "attribute '{}' has more than the limit of {} elements",
         attribute.name, kMostElements);
  }
  return {std::vector<std::int64_t>(product(shape), 1), shape};
}

std::string describe(const InferredOutput& output) {
  std::vector<std::string> extents;
  if (output.extents) {
    for (const std::optional<Dim>& extent : *output.extents)
      extents.push_back(extent ? fmt::to_string(extent->number()) : "?");
  }
  const std::string shape = !output.extents   ? "?"
                            : extents.empty() ? "scalar"
                                              : fmt::to_string(fmt::join(extents, "x"));
  return fmt::format("{}:{}{}", shape, to_string(output.type.dtype),
                     output.format == Format::channels_last ? ":channels_last" : "");
}

struct Shapes : Command {
  std::vector<Option> options() override {
    return {
        {"OP", &source, "An operator's name, or a spec file in any dialect", "", true},
        {"--input", &inputs,
         "An input, as X=2x64x64x320:float16; add :channels_last for that layout", "NAME=TENSOR"},
        {"--attr", &attributes,
         "An attribute, as groups=32 or pads=1,1; weights as W=64x32:float32", "NAME=VALUE"},
        {"--output", &outputs, "An optional output to ask for", "NAME"},
        {"--op", &name, "Which of the file's operators", "NAME"},
        {"--op-version", &version, "Which of its versions; by default the newest", "VERSION"},
        library.option(),
    };
  }

  ExitStatus run() override {
    const std::vector<Operator> known = library.operators();
    const bool is_path = source.find_first_of("./") != std::string::npos &&
                         std::ranges::count(known, source, &Operator::name) == 0;
    const bool is_file = is_path || std::filesystem::is_regular_file(source);
    const std::vector<OpSpec> specs =
        is_file ? load_specs(source) : std::vector{named_operator(source, known).spec()};
    const OpSpec spec = with_input_count(select_spec(specs, name, version), inputs.size());
    if (spec.outputs.empty()) refuse("{}: the spec names no outputs", spec.name);

    const InferredCall inferred =
        infer_call(spec, input_descs(spec), attribute_values(spec), outputs);
    ExitStatus status = kSuccess;
    for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
      const std::optional<InferredOutput>& output = inferred.outputs[i];
      if (!output) continue;
      const std::string& output_name = spec.outputs[i].name;
      say("{}={}\n", output_name, describe(*output));
      for (const SizedAxis& sized : inferred.call.sized_axes) {
        if (sized.output != i) continue;
        say(stderr, "note: extent {} of '{}' is at its bound; a run gives it in '{}'\n", sized.axis,
            output_name, spec.outputs[sized.size_output].name);
      }
      if (output->type.is_assumed)
        say(stderr, "note: the spec has no rule for the type of '{}', which is assumed\n",
            output_name);
      if (!inferred.call.outputs[i]) {
        say(stderr, "opwright: the spec has no rule for the whole shape of '{}'\n", output_name);
        status = kFindings;
      }
    }
    return status;
  }

  InputDescs input_descs(const OpSpec& spec) const {
    InputDescs descs(spec.inputs.size());
    for (const auto& [input, text] : named_values("--input", inputs)) {
      descs[input_position(spec, input)] = parse_tensor(text);
    }
    return descs;
  }

  Attributes attribute_values(const OpSpec& spec) const {
    Attributes values = attributes_from(attributes);
    for (auto& [key, value] : values) {
      const AttributeSpec* attribute = find_named(spec.attributes, key);
      if (attribute != nullptr && attribute->dtype && attribute->shape &&
          value.as_string().find_first_of(":x") != std::string::npos) {
        value = placeholder(*attribute, parse_tensor(value.as_string()).shape);
      }
    }
    return values;
  }

  std::string source;
  std::vector<std::string> inputs;
  std::vector<std::string> attributes;
  std::vector<std::string> outputs;
  std::string name;
  std::string version;
  LibraryOption library;
};

const Registration<Shapes> kShapes("shapes",
                                   "Print the outputs of a call, or the rule that it breaks");

}  // namespace
}  // namespace opwright::cli
