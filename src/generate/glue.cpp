#include "generate/glue.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace opwright::generate {
namespace {

constexpr std::string_view kDeclarations = R"(
// {title}
namespace {name_space} {{
struct Tensors {{
{tensors}}};
struct Attributes {{
{attributes}}};
struct Shapes {{
{shapes}}};
[[gnu::weak]] void cpu(const Tensors&, const Attributes&, const opwright::Context&);
[[gnu::weak]] void cuda(const Tensors&, const Attributes&, const opwright::Context&);
[[gnu::weak]] void infer_shapes(const Shapes&, const Attributes&);
[[gnu::weak]] std::size_t workspace_size(const Tensors&, const Attributes&, opwright::Device);
[[gnu::weak]] std::optional<opwright::ValueRange> input_range(const opwright::Call&, std::size_t);
}}  // namespace {name_space}
)";

constexpr std::string_view kDefinition = R"(
namespace {name_space} {{
struct Glue {{
  static constexpr const char* kName = "{name_space}";
  static constexpr auto cpu = {name_space}::cpu, cuda = {name_space}::cuda;
  static constexpr auto infer_shapes = {name_space}::infer_shapes;
  static constexpr auto workspace_size = {name_space}::workspace_size;
  static constexpr auto input_range = {name_space}::input_range;
  static Tensors tensors(Ports in, Ports out) {{ return {{{tensors}}}; }}
  static Shapes shapes(opwright::ShapeCall& call) {{ return {{{shapes}}}; }}
  static Attributes attributes([[maybe_unused]] const opwright::Attributes& given) {{
    Attributes typed{{}};
{attributes}    return typed;
  }}
}};
}}  // namespace {name_space}
)";

std::string scalar_type(DType dtype) {
  if (dtype == DType::boolean) return "bool";
  if (dtype == DType::float64) return "double";
  return is_floating(dtype) ? "float" : fmt::format("std::{}_t", to_string(dtype));
}

std::string type_of(const AttributeSpec& attribute) {
  std::string type = attribute.dtype ? scalar_type(*attribute.dtype) : "std::string";
  if (const std::optional<Shape>& shape = attribute.shape) {
    const bool is_list = shape->size() == 1 && run_count(*shape) == 0;
    type = fmt::format("{}<{}>", is_list ? "std::vector" : "opwright::TensorAttribute", type);
  }
  const bool may_be_absent = attribute.optional && !attribute.default_value;
  return may_be_absent ? fmt::format("std::optional<{}>", type) : type;
}

std::string member(std::string_view type, std::string_view name, std::string_view comment) {
  return fmt::format("  {} {};{}{}\n", type, name, comment.empty() ? "" : "  // ",
                     comment_text(comment));
}

std::string tensor_members(const std::vector<TensorSpec>& tensors,
                           const std::vector<std::string>& names, std::string_view role) {
  std::string members;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const bool is_optional = tensors[i].optional;
    members += member(is_optional ? "const opwright::TensorView*" : "const opwright::TensorView&",
                      names[i],
                      fmt::format("{} '{}'{}. {}", role, tensors[i].name,
                                  is_optional ? ", or null" : "", tensors[i].doc));
  }
  return members;
}

std::string declarations_of(const OperatorNames& op) {
  const OpSpec& spec = op.spec;
  std::string attributes;
  for (std::size_t i = 0; i < spec.attributes.size(); ++i)
    attributes += member(type_of(spec.attributes[i]), op.attributes[i], spec.attributes[i].doc);
  return fmt::format(
      kDeclarations, fmt::arg("name_space", op.name_space()),
      fmt::arg("title", comment_text(fmt::format("{}, version {}", spec.name, spec.version))),
      fmt::arg("tensors", tensor_members(spec.inputs, op.inputs, "Input") +
                              tensor_members(spec.outputs, op.outputs, "Output")),
      fmt::arg("attributes", attributes),
      fmt::arg("shapes", fmt::format("  const opwright::Sizes &{};\n  opwright::Sizes &{};\n",
                                     fmt::join(op.inputs, ", &"), fmt::join(op.outputs, ", &"))));
}

std::string definition_of(const OperatorNames& op) {
  std::vector<std::string> tensors;
  std::vector<std::string> shapes;
  const auto add = [&](const std::vector<TensorSpec>& specs, std::string_view side) {
    for (std::size_t i = 0; i < specs.size(); ++i) {
      tensors.push_back(specs[i].optional ? fmt::format("{}.optional({})", side, i)
                                          : fmt::format("{}.views[{}]", side, i));
      shapes.push_back(fmt::format("call.{}puts[{}]", side, i));
    }
  };
  add(op.spec.inputs, "in");
  add(op.spec.outputs, "out");
  std::string attributes;
  for (std::size_t i = 0; i < op.attributes.size(); ++i) {
    attributes += fmt::format("    opwright::glue::read(given, {}, typed.{});\n",
                              string_literal(op.spec.attributes[i].name), op.attributes[i]);
  }
  return fmt::format(kDefinition, fmt::arg("name_space", op.name_space()),
                     fmt::arg("tensors", fmt::to_string(fmt::join(tensors, ", "))),
                     fmt::arg("shapes", fmt::to_string(fmt::join(shapes, ", "))),
                     fmt::arg("attributes", attributes));
}

}  // namespace

void require_tensors(const OpSpec& spec) {
  if (!spec.inputs.empty() && !spec.outputs.empty()) return;
  refuse(
      "version {} of {} names no {}, so there is nothing to give a kernel; list its tensors under "
      "'inputs' and 'outputs'",
      spec.version, spec.name, spec.inputs.empty() ? "inputs" : "outputs");
}

std::string operators_header(const std::vector<OperatorNames>& operators) {
  std::string text = fmt::format(R"({}
// The functions are weak, so that any of them may be left unwritten.
#pragma once

#include <opwright/plugin.hpp>
)",
                                 kGlueStart);
  for (const OperatorNames& op : operators) text += declarations_of(op);
  return text;
}

std::string library_source(std::string_view library, std::string_view spec_file,
                           std::string_view spec_text,
                           const std::vector<OperatorNames>& operators) {
  std::string definitions;
  std::string codes;
  for (const OperatorNames& op : operators) {
    definitions += definition_of(op);
    codes += fmt::format("          FunctionsOf<::{}::Glue>::code(),\n", op.name_space());
  }
  return fmt::format(R"({}

#include <opwright/plugin_glue.hpp>

#include "operators.hpp"

using opwright::glue::Ports;
{}
const opwright::glue::LibraryDefinition& opwright::glue::library_definition() {{
  static const LibraryDefinition definition{{
      {},
      {},
      {{{}, {}}},
      {{
{}      }}}};
  return definition;
}}
)",
                     kGlueStart, definitions, string_literal(library), string_literal(spec_file),
                     string_literal(spec_text), spec_text.size(), codes);
}

}  // namespace opwright::generate
