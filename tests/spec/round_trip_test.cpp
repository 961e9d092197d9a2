#include <rapidcheck.h>

#include "formats/dialects.hpp"
#include "spec/support.hpp"

namespace opwright {
namespace {

int below(std::size_t bound) {
  return *rc::gen::resize(100, rc::gen::inRange(0, static_cast<int>(bound)));
}
bool maybe() { return below(2) == 0; }

template <typename T>
T any_of(const std::vector<T>& choices) {
  return choices[below(choices.size())];
}

// Text that YAML or an expression could mistake for something else.
std::string any_word() {
  return any_of<std::string>({"x",    "N",   "input.3", "null", "~",   "on",  "No", "1", "1e-5",
                              "0x16", "a b", " a",      "a: b", "#",   "- a", "*a", "[", "it's",
                              "\\",   "é",   "_",       "...",  "not", "all", "<<", "y"});
}

std::string any_text() {
  return maybe() ? "" : any_word() + any_of<std::string>({"", "\n", "\"\t", "`"});
}
DType any_dtype() { return static_cast<DType>(below(dtype_names().size())); }
Format any_format() { return static_cast<Format>(below(format_names().size())); }
double any_real() { return any_of<double>({0, 1, 0.1, 1e-5, 1.0 / 3, 1e300}); }

template <typename Make>
auto several(const Make& make, int least = 0) {
  std::vector<decltype(make())> items(least + below(3));
  std::ranges::generate(items, make);
  return items;
}

template <typename Make>
auto several_named(const Make& make) {
  std::vector<decltype(make())> items;
  for (auto& item : several(make)) {
    if (find_named(items, item.name) == nullptr) items.push_back(item);
  }
  return items;
}

Expr any_expr(int depth = 3) {
  using Kind = Expr::Kind;
  const auto inner = [&] { return any_expr(depth - 1); };
  switch (below(depth == 0 ? 4 : 12)) {
    case 0:
      return {.literal = std::int64_t{below(100)}};
    case 1:
      return {.literal = any_real()};
    case 2:
      return {.literal = any_word()};
    case 3:
      return {Kind::name, any_word()};
    case 4:
      return {Kind::index, "", {{Kind::name, any_word()}, inner()}};
    case 5:
      return {Kind::call, "min", {inner(), inner()}};
    case 6:
      return {maybe() ? Kind::all : Kind::any, any_word(), {inner(), inner()}};
    case 7:
      return {Kind::condition, "", {inner(), inner(), inner()}};
    case 8:
      return {maybe() ? Kind::negate : Kind::logical_not, "", {inner()}};
    default:
      return {binary_operators()[below(binary_operators().size())].kind, "", {inner(), inner()}};
  }
}

Shape any_shape() {
  return several([]() -> Extent {
    if (maybe()) return {Extent::Kind::value, {Expr::Kind::add, "", {any_expr(1), any_expr(0)}}};
    return any_of<Extent>({{},
                           {Extent::Kind::run},
                           {Extent::Kind::run, {Expr::Kind::name, any_word()}},
                           {Extent::Kind::value, {Expr::Kind::name, any_word()}},
                           {Extent::Kind::value, {.literal = std::int64_t{4}}}});
  });
}

Form any_form() {
  Form form = maybe() ? Form{.like = any_word()}
                      : Form{.formats = several(any_format, 1), .channel_axis = below(3)};
  if (form.like.empty() && maybe()) form.shape = any_shape();
  if (maybe()) form.when = Rule{any_expr()};
  return form;
}

TensorSpec any_tensor(const OpSpec& spec) {
  TensorSpec tensor{.name = any_word(),
                    .doc = any_text(),
                    .forms = several(any_form, 1),
                    .optional = maybe(),
                    .in_place = any_text()};
  if (maybe() && !spec.types.empty())
    tensor.type_variable = any_of(spec.types).name;
  else
    tensor.dtypes = several(any_dtype);
  return tensor;
}

Attribute any_element(const AttributeSpec& attribute) {
  if (attribute.is_integer()) return any_of<std::int64_t>({-1, 0, 7, INT64_MAX, INT64_MIN});
  return attribute.dtype ? Attribute(maybe() ? -any_real() : HUGE_VAL) : Attribute(any_text());
}

Attribute any_value(const AttributeSpec& attribute) {
  if (!attribute.shape) return any_element(attribute);
  const auto shape = any_of<Dims>({{0}, {1}, {3}, {2, 2}});
  if (attribute.is_integer())
    return {std::vector(product(shape), any_element(attribute).as_int()), shape};
  return {std::vector(product(shape), any_real()), shape};
}

AttributeSpec any_attribute() {
  AttributeSpec attribute{.name = any_word(), .doc = any_text(), .optional = maybe()};
  if (below(4) > 0) attribute.dtype = any_dtype();
  if (attribute.dtype && maybe()) attribute.shape = any_shape();
  if (attribute.dtype && maybe()) attribute.min = Bound{any_element(attribute), maybe()};
  if (attribute.dtype && maybe()) attribute.max = Bound{any_element(attribute), maybe()};
  attribute.values = several([&] { return any_element(attribute); });
  if (maybe()) attribute.default_value = any_value(attribute);
  if (maybe()) attribute.from_shape = Rule{any_expr()};
  return attribute;
}

Combination any_combination() {
  return several_named([] { return TensorType{any_word(), any_dtype(), any_format()}; });
}

Config any_config(const OpSpec& spec) {
  Config config{any_word(), any_combination()};
  for (const AttributeSpec& attribute : spec.attributes) {
    const auto choices = several([&] { return any_value(attribute); });
    config.attributes.push_back({attribute.name, choices, choices.empty() ? Dims{2, 3} : Dims()});
  }
  return config;
}

OpSpec any_spec() {
  OpSpec spec{any_word(), any_text(), any_word(), any_text(),
              maybe() ? "" : any_of(interface_names())};
  spec.types = several_named([] { return TypeVariable{any_word(), several(any_dtype, 1)}; });
  spec.inputs = several_named([&] { return any_tensor(spec); });
  spec.outputs = several_named([&] { return any_tensor(spec); });
  spec.combinations = several(any_combination);
  spec.attributes = several_named(any_attribute);
  spec.rules = several([] { return Rule{any_expr()}; });
  spec.tests = {{}, any_text(), any_text(), several_named([&] { return any_config(spec); })};
  if (maybe())
    spec.tests.tolerances = {{std::nullopt, any_real()}, {any_dtype(), std::nullopt, any_real()}};
  return spec;
}

// These specs are well formed but mean nothing, so they are read without lint.
TEST(RoundTrip, APrintedSpecReadsBackTheSame) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<OpSpec> specs = several(any_spec, 1);
    Diagnostics diagnostics("printed.yaml", print_specs(specs));
    RC_LOG(diagnostics.text());
    const std::vector<OpSpec> read = read_native(yaml::parse(diagnostics).at(0), diagnostics);
    diagnostics.throw_errors();
    const bool is_same = read == specs;
    RC_ASSERT(is_same);
  }));
}

}  // namespace
}  // namespace opwright
