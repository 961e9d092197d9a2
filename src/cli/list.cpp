#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/library_option.hpp"
#include "cli/say.hpp"
#include "opwright/operator.hpp"
#include "spec/spec.hpp"

namespace opwright::cli {
namespace {

std::string summary(const TensorSpec& tensor) {
  if (tensor.variadic) return tensor.name + "...";
  return tensor.optional ? fmt::format("[{}]", tensor.name) : tensor.name;
}

std::string summary(const AttributeSpec& attribute) {
  if (attribute.is_shape_input) return fmt::format("{} (a shape input)", attribute.name);
  if (attribute.default_value)
    return fmt::format("{}={}", attribute.name, to_string(*attribute.default_value));
  return attribute.is_required() ? attribute.name : fmt::format("[{}]", attribute.name);
}

template <typename Item>
void print_row(std::string_view label, const std::vector<Item>& items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const Item& item : items) texts.push_back(summary(item));
  if (!texts.empty()) say("  {:12}{}\n", label, fmt::join(texts, ", "));
}

struct List : Command {
  std::vector<Option> options() override { return {library.option()}; }

  ExitStatus run() override {
    const std::vector<Operator> known = library.operators();
    for (const Operator& op : known) {
      say("{}{}\n", &op == known.data() ? "" : "\n", op.name());
      if (!op.spec().doc.empty()) say("  {}\n", op.spec().doc);
      print_row("inputs", op.spec().inputs);
      print_row("outputs", op.spec().outputs);
      print_row("attributes", op.spec().attributes);
    }
    return kSuccess;
  }

  LibraryOption library;
};

const Registration<List> kList("list", "List the operators");

}  // namespace
}  // namespace opwright::cli
