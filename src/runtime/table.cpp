#include "runtime/table.hpp"

#include <cmath>

#include "core/abi_values.hpp"
#include "core/fail.hpp"
#include "core/status.hpp"
#include "core/text.hpp"
#include "expr/size_access.hpp"
#include "formats/spec_file.hpp"

namespace opwright {
namespace {

// The host's side of one call of a shape function.
class ShapeSession {
 public:
  explicit ShapeSession(ShapeCall& call)
      : call_(call), inputs_(lend(call.inputs)), shape_inputs_(lend(call.shape_inputs)) {}

  void run(decltype(OpwrightOperator::infer_shapes) function) {
    const LentValues attributes(call_.attributes);
    const OpwrightShapeCall lent{.size = sizeof lent,
                                 .attributes = attributes.get(),
                                 .inputs = inputs_.data(),
                                 .input_count = inputs_.size(),
                                 .shape_inputs = shape_inputs_.data(),
                                 .shape_input_count = shape_inputs_.size(),
                                 .output_count = call_.outputs.size(),
                                 .host = this,
                                 .apply = apply,
                                 .set_output = set_output};
    call_checked(function, &lent);
  }

 private:
  // A term crosses as its position in a list, so that a library cannot make one up.
  OpwrightExtent lend(Size size) {
    const Dim dim = SizeAccess::to_dim(size);
    if (dim.is_known()) return {dim.number(), 0};
    terms_.push_back(size);
    return {std::ssize(terms_) - 1, 1};
  }

  std::vector<OpwrightShape> lend(const std::vector<Sizes>& lists) {
    std::vector<OpwrightShape> shapes;
    for (const Sizes& sizes : lists) {
      std::vector<OpwrightExtent>& extents = extents_.emplace_back();
      for (const Size size : sizes) extents.push_back(lend(size));
      shapes.push_back({extents.data(), extents.size()});
    }
    return shapes;
  }

  Size take(OpwrightExtent extent) const {
    if (extent.is_term == 0) return extent.value;
    if (extent.value < 0 || extent.value >= std::ssize(terms_))
      refuse("an extent is a term that the host did not make");
    return terms_[extent.value];
  }

  static OpwrightStatus apply(void* host, OpwrightExtentOp op, OpwrightExtent a, OpwrightExtent b,
                              OpwrightExtent* result, OpwrightError* error) {
    ShapeSession& self = *static_cast<ShapeSession*>(host);
    return catching(error, [&] {
      if (op > OPWRIGHT_MAX) refuse("there is no operation {} on extents", static_cast<int>(op));
      *result = self.lend(SizeAccess::apply(static_cast<DimOp>(op), self.take(a), self.take(b)));
    });
  }

  static OpwrightStatus set_output(void* host, std::size_t output, OpwrightShape shape,
                                   OpwrightError* error) {
    ShapeSession& self = *static_cast<ShapeSession*>(host);
    return catching(error, [&] {
      if (output >= self.call_.outputs.size()) refuse("there is no output {}", output);
      Sizes& sizes = self.call_.outputs[output] = {};
      for (const OpwrightExtent extent : std::span(shape.extents, shape.rank))
        sizes.push_back(self.take(extent));
    });
  }

  ShapeCall& call_;
  Sizes terms_;
  std::deque<std::vector<OpwrightExtent>> extents_;
  std::vector<OpwrightShape> inputs_;
  std::vector<OpwrightShape> shape_inputs_;
};

Operator make_operator(OpSpec spec, const OpwrightOperator& table) {
  Implementation code{
      .cpu = planner_of(table.cpu),
      .cuda = planner_of(table.cuda),
      .tunable_names = {table.tunable_names, table.tunable_names + table.tunable_count},
      .timing_depends_on_values = table.timing_depends_on_values != 0};
  if (const auto function = table.reference) {
    code.reference = [function](const Call& call, Views inputs, Views outputs) {
      call_checked(function, LentCall(call, inputs, outputs).get());
    };
  } else if (code.cpu) {
    code.reference = cpu_kernel_as_reference(spec, code.cpu);
    code.reference_is_cpu_kernel = true;
  }
  if (const auto function = table.input_range) {
    code.input_range = [function](const Call& call, std::size_t input) {
      std::array<double, 2> range = {NAN, NAN};
      call_checked(function, LentCall(call, Device::cpu()).get(), input, range.data());
      return std::isnan(range[0]) ? std::nullopt : std::optional(ValueRange{range[0], range[1]});
    };
  }
  if (const auto function = table.infer_shapes) {
    spec.shape_function = std::make_shared<const ShapeFunction>(
        [function](ShapeCall& call) { ShapeSession(call).run(function); });
  }
  return {std::make_shared<const OpSpec>(std::move(spec)), std::move(code)};
}

OpwrightLibrary checked(const OpwrightLibrary* given) {
  if (given == nullptr || given->signature == nullptr)
    fail(ErrorKind::unreadable, "it has no table of operators");
  // A library of 0.1.0 has its version here, and C++ objects after it.
  if (std::string_view(given->signature) != OPWRIGHT_LIBRARY_SIGNATURE)
    fail(ErrorKind::unreadable, "it was built against opwright {}; build it again",
         given->signature);
  const OpwrightLibrary table = read_table(*given);
  if (table.name == nullptr || table.spec.data == nullptr || table.operators == nullptr)
    fail(ErrorKind::unreadable, "its table lacks a name, a spec or operators");
  return table;
}

std::vector<Operator> read_operators(const OpwrightLibrary& table, const std::string& domain) {
  SpecFile file = read_specs(table.name, std::string(table.spec.data, table.spec.size));
  file.diagnostics.throw_errors();
  if (file.specs.size() != table.operator_count) {
    fail(ErrorKind::unreadable, "its spec has {}, but its table has {}",
         counted(file.specs.size(), "operator"), table.operator_count);
  }
  std::vector<Operator> operators;
  for (OpSpec& spec : file.specs) {
    const OpwrightOperator* code = table.operators[operators.size()];
    if (code == nullptr) fail(ErrorKind::unreadable, "its table has null for {}", spec.name);
    if (spec.domain.empty()) spec.domain = domain;
    operators.push_back(make_operator(std::move(spec), read_table(*code)));
  }
  return operators;
}

}  // namespace

std::vector<Operator> operators_of(const OpwrightLibrary* table) {
  return read_operators(checked(table), "");
}

Library make_library(const OpwrightLibrary* table) {
  const OpwrightLibrary read = checked(table);
  Library library{read.name, read.spec_file != nullptr ? read.spec_file : ""};
  library.all_versions = read_operators(read, library.name);
  for (const Operator& op : library.all_versions) {
    std::vector<OpSpec> versions;
    for (const Operator& other : library.all_versions) {
      if (other.name() == op.name() && other.spec().domain == op.spec().domain)
        versions.push_back(other.spec());
    }
    if (select_spec(versions, op.name(), "") == op.spec()) library.operators.push_back(op);
  }
  return library;
}

}  // namespace opwright
