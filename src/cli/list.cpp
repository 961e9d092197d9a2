#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "opwright/operator.hpp"
#include "spec/spec.hpp"

namespace opwright::cli {
namespace {

std::string summary(const TensorSpec& tensor) {
  return tensor.optional ? fmt::format("[{}]", tensor.name) : tensor.name;
}

std::string summary(const AttributeSpec& attribute) {
  if (attribute.default_value)
    return fmt::format("{}={}", attribute.name, to_string(*attribute.default_value));
  return attribute.is_required() ? attribute.name : fmt::format("[{}]", attribute.name);
}

template <typename Item>
void print_row(std::string_view label, const std::vector<Item>& items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const Item& item : items) texts.push_back(summary(item));
  if (!texts.empty()) fmt::print("  {:12}{}\n", label, fmt::join(texts, ", "));
}

struct List : Command {
  std::vector<Option> options() override { return {}; }

  ExitStatus run() override {
    for (const Operator& op : builtin_operators()) {
      fmt::print("{}{}\n  {}\n", &op == builtin_operators().data() ? "" : "\n", op.name(),
                 op.spec().doc);
      print_row("inputs", op.spec().inputs);
      print_row("outputs", op.spec().outputs);
      print_row("attributes", op.spec().attributes);
    }
    return kSuccess;
  }
};

const Registration<List> kList("list", "List the operators");

}  // namespace
}  // namespace opwright::cli
