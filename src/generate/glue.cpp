#include "generate/glue.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "generate/members.hpp"

namespace opwright::generate {
namespace {

using Role = Member::Role;

constexpr std::string_view kFunctions = R"(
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
[[gnu::weak]] void cpu_and_cuda(const Tensors&, const Attributes&, const opwright::Context&)
    OPWRIGHT_SYMBOL({name_space}, OPWRIGHT_THIS_DEVICE);
[[gnu::weak]] void infer_shapes(const Shapes&, const Attributes&);
[[gnu::weak]] std::size_t workspace_size(const Tensors&, const Attributes&, opwright::Device);
[[gnu::weak]] std::size_t workspace_bound(const Tensors&, const Attributes&, opwright::Device);
[[gnu::weak]] void reference_outputs(const Tensors&, const Attributes&);
[[gnu::weak]] std::optional<opwright::ValueRange> input_range(const opwright::Call&, std::size_t);
}}  // namespace {name_space}
)";

constexpr std::string_view kInstances = R"(
namespace {name_space} {{
struct Pointers {{
{pointers}}};
using Plan = opwright::sdk::Plan<Pointers>;
using Instance = opwright::sdk::Instance<Tensors, Attributes, Pointers>;
[[gnu::weak]] std::unique_ptr<Instance> cpu_instance(const Attributes&, opwright::Device);
[[gnu::weak]] std::unique_ptr<Instance> cuda_instance(const Attributes&, opwright::Device);
[[gnu::weak]] opwright::sdk::Tuning tuning();
}}  // namespace {name_space}
)";

constexpr std::string_view kDefinition = R"(
[[gnu::weak]] void portable_cuda{index}(const {name_space}::Tensors&, const {name_space}::Attributes&,
                                  const opwright::Context&) OPWRIGHT_SYMBOL({name_space}, on_cuda);
namespace {{
struct Operator{index} {{
  using Attributes = {name_space}::Attributes;
  using Instance = {name_space}::Instance;
  using Plan = {name_space}::Plan;
  static constexpr const char* kName = "{name_space}";
  static constexpr bool kHasDerivedAttributes = {has_derived};
  static constexpr bool kNamesTritonKernel = {names_triton};
  static constexpr bool kHasTritonCode = {has_triton};
{triton}  static constexpr auto cpu = {name_space}::cpu, cuda = {name_space}::cuda;
  static constexpr auto portable_cpu = {name_space}::cpu_and_cuda;
  static constexpr auto portable_cuda = portable_cuda{index};
  static constexpr auto cpu_instance = {name_space}::cpu_instance;
  static constexpr auto cuda_instance = {name_space}::cuda_instance;
  static constexpr auto infer_shapes = {name_space}::infer_shapes;
  static constexpr auto workspace_size = {name_space}::workspace_size;
  static constexpr auto workspace_bound = {name_space}::workspace_bound;
  static constexpr auto reference_outputs = {name_space}::reference_outputs;
  static constexpr auto input_range = {name_space}::input_range;
  static constexpr auto tuning = {name_space}::tuning;
  static {name_space}::Tensors tensors(const opwright::glue::CallPorts& call) {{
    return {{{tensors}}};
  }}
  static {name_space}::Pointers pointers(std::span<const void* const> in, void* const* out) {{
    return {{{pointers}}};
  }}
  static {name_space}::Shapes shapes(opwright::ShapeCall& call, [[maybe_unused]] opwright::Sizes& absent) {{
    return {{{shapes}}};
  }}
  static std::shared_ptr<const Attributes> read_attributes([[maybe_unused]] OpwrightValues given) {{
    const auto typed = std::make_shared<Attributes>();
{attributes}    return typed;
  }}
}};
}}  // namespace
)";

constexpr std::string_view kTriton = R"(  static const opwright::glue::TritonCode& triton() {{
{definitions}    static const opwright::glue::TritonCode code{{kSpec, {index}, parameters, binaries}};
    return code;
  }}
)";

constexpr std::string_view kLibrary = R"({start}

#include <opwright/plugin_glue.hpp>

#include "instances.hpp"

// opwright's own build gives each built-in family another name for its table.
#ifndef OPWRIGHT_TABLE
#define OPWRIGHT_TABLE opwright_library
#endif

constexpr std::string_view kSpec({spec}, {spec_size});
{definitions}
const OpwrightLibrary* OPWRIGHT_TABLE() try {{
  static const OpwrightOperator* const operators[] = {{
{tables}  }};
  static const OpwrightLibrary library{{
      OPWRIGHT_LIBRARY_SIGNATURE,
      sizeof library,
      {name},
      {{kSpec.data(), kSpec.size()}},
      nullptr,
      operators,
      std::size(operators)}};
  return &library;
}} catch (...) {{
  return nullptr;
}}
)";

std::string declare(std::string_view type, const Member& member, bool is_described = false) {
  const std::string comment = is_described ? comment_text(member.doc) : "";
  return fmt::format("  {} {};{}{}\n", type, member.name, comment.empty() ? "" : "  // ", comment);
}

// The bodies of the four structs.
struct Declarations {
  explicit Declarations(const std::vector<Member>& members) {
    for (const Member& member : members) {
      if (member.role == Role::attribute) {
        attributes += declare(
            member.is_optional ? fmt::format("std::optional<{}>", member.type) : member.type,
            member, true);
      } else if (member.role == Role::shape_input) {
        shapes += declare("const opwright::Sizes&", member, true);
      } else if (member.role == Role::variadic_input) {
        tensors += declare("opwright::Views", member, true);
        pointers += declare("std::span<const void* const>", member);
        shapes += declare("std::span<const opwright::Sizes>", member);
      } else {
        const bool is_input = member.role == Role::input;
        tensors += declare(
            member.is_optional ? "const opwright::TensorView*" : "const opwright::TensorView&",
            member, true);
        pointers += declare(is_input ? "const void*" : "void*", member);
        shapes += declare(is_input ? "const opwright::Sizes&" : "opwright::Sizes&", member);
      }
    }
  }

  std::string tensors;
  std::string pointers;
  std::string shapes;
  std::string attributes;
};

// What fills them in from a call of one operator.
struct Initialisers {
  Initialisers(const std::vector<Member>& members, const OperatorNames& op) {
    for (const Member& member : members) {
      const std::optional<std::size_t> at = member.position_in(op);
      if (member.role == Role::attribute) {
        if (!at) continue;
        attributes += fmt::format("    opwright::glue::read(given, {}, typed->{});\n",
                                  string_literal(op.spec.attributes[*at].name), member.name);
      } else if (member.role == Role::shape_input) {
        shapes.push_back(at ? fmt::format("call.shape_inputs[{}]", *at) : "absent");
      } else if (member.role == Role::variadic_input) {
        tensors.push_back(at ? fmt::format("call.in.from({})", *at) : "{}");
        pointers.push_back(at ? fmt::format("in.subspan({})", *at) : "{}");
        shapes.push_back(at ? fmt::format("std::span(call.inputs).subspan({})", *at) : "{}");
      } else {
        const std::string_view side = member.role == Role::input ? "in" : "out";
        tensors.push_back(!at                  ? "nullptr"
                          : member.is_optional ? fmt::format("call.{}.optional({})", side, *at)
                                               : fmt::format("call.{}.views[{}]", side, *at));
        pointers.push_back(at ? fmt::format("{}[{}]", side, *at) : "nullptr");
        shapes.push_back(at ? fmt::format("call.{}puts[{}]", side, *at) : "absent");
      }
    }
  }

  std::vector<std::string> tensors;
  std::vector<std::string> pointers;
  std::vector<std::string> shapes;
  std::string attributes;
};

std::string title_of(const std::string& stem, const std::vector<OperatorNames>& operators) {
  std::vector<std::string> titles;
  for (const OperatorNames& op : operators) {
    if (op.stem == stem)
      titles.push_back(fmt::format("{}, version {}", op.spec.name, op.spec.version));
  }
  return comment_text(fmt::to_string(fmt::join(titles, "; ")));
}

std::string for_each_kernel(std::string_view pattern, const std::vector<OperatorNames>& operators) {
  std::string text;
  for (const OperatorNames& op : operators) {
    if (!introduces_kernel(op, operators)) continue;
    const Declarations members(members_of(op.stem, operators));
    text +=
        fmt::format(fmt::runtime(pattern), fmt::arg("name_space", op.name_space()),
                    fmt::arg("title", title_of(op.stem, operators)),
                    fmt::arg("tensors", members.tensors), fmt::arg("pointers", members.pointers),
                    fmt::arg("shapes", members.shapes), fmt::arg("attributes", members.attributes));
  }
  return text;
}

std::string definition_of(std::size_t index, const std::vector<OperatorNames>& operators,
                          const std::string& triton) {
  const OperatorNames& op = operators[index];
  const Initialisers members(members_of(op.stem, operators), op);
  const auto joined = [](const std::vector<std::string>& items) {
    return fmt::to_string(fmt::join(items, ", "));
  };
  const bool has_derived = std::ranges::any_of(
      op.spec.attributes,
      [](const AttributeSpec& attribute) { return attribute.from_shape.has_value(); });
  return fmt::format(
      kDefinition, fmt::arg("index", index), fmt::arg("name_space", op.name_space()),
      fmt::arg("names_triton", op.spec.triton.has_value()), fmt::arg("has_triton", !triton.empty()),
      fmt::arg("triton", triton.empty() ? ""
                                        : fmt::format(kTriton, fmt::arg("definitions", triton),
                                                      fmt::arg("index", index))),
      fmt::arg("has_derived", has_derived), fmt::arg("tensors", joined(members.tensors)),
      fmt::arg("pointers", joined(members.pointers)), fmt::arg("shapes", joined(members.shapes)),
      fmt::arg("attributes", members.attributes));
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
  return fmt::format(R"({}
// The functions are weak, so that any of them may be left unwritten. A tensor that is a pointer is
// null where a call lacks it.
#pragma once

#include <opwright/plugin.hpp>
{})",
                     kGlueStart, for_each_kernel(kFunctions, operators));
}

std::string instances_header(const std::vector<OperatorNames>& operators) {
  return fmt::format(R"({}
// An operator that has cpu_instance or cuda_instance needs no cpu or cuda function.
#pragma once

#include <opwright/sdk/lifecycle.hpp>

#include "operators.hpp"
{})",
                     kGlueStart, for_each_kernel(kInstances, operators));
}

std::string library_source(std::string_view library, std::string_view spec_text,
                           const std::vector<OperatorNames>& operators,
                           const std::vector<std::string>& triton_code) {
  std::string definitions;
  std::string tables;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    definitions += definition_of(i, operators, triton_code[i]);
    tables += fmt::format("      opwright::glue::table_of<Operator{}>(),\n", i);
  }
  return fmt::format(kLibrary, fmt::arg("start", kGlueStart), fmt::arg("definitions", definitions),
                     fmt::arg("tables", tables), fmt::arg("name", string_literal(library)),
                     fmt::arg("spec", string_literal(spec_text)),
                     fmt::arg("spec_size", spec_text.size()));
}

}  // namespace opwright::generate
