#include "hosts/tensorrt/sdk/node.hpp"

#include "expr/evaluate.hpp"
#include "hosts/tensorrt/layer/log.hpp"

namespace opwright::tensorrt {
namespace {

constexpr Typing kTyping = NV_TENSORRT_MAJOR >= 11 ? Typing::strong : Typing::perhaps_weak;

// TensorRT is shown only the terms that an output needs, and none of those of the spec's rules.
class Expressions final : public Algebra {
 public:
  explicit Expressions(nv::IExprBuilder& builder) : builder_(builder) {}

  Dim apply(DimOp op, Dim a, Dim b) override { return add({nullptr, op, a, b}); }

  Dim dim_of(const nv::IDimensionExpr& expr) {
    return expr.isConstant() ? Dim(expr.getConstantValue()) : add({&expr});
  }

  std::vector<DimList> dims_of(std::span<const nv::DimsExprs> lists) {
    std::vector<DimList> all;
    for (const nv::DimsExprs& list : lists) {
      DimList& dims = all.emplace_back();
      for (const nv::IDimensionExpr* extent : span_of(list.d, list.nbDims))
        dims.push_back(dim_of(made(extent)));
    }
    return all;
  }

  // The builder times the layers after this one as if half of the bound were used.
  Dim declare_size([[maybe_unused]] std::size_t output, [[maybe_unused]] Dim bound) {
#if OPWRIGHT_HAS_PLUGIN_V3
    const Dim usual = Scope{.algebra = this}.apply(DimOp::ceil_div, bound, 2);
    return add({&made(builder_.declareSizeTensor(static_cast<std::int32_t>(output), expr_of(usual),
                                                 expr_of(bound)))});
#else
    refuse("TensorRT {} has no size tensors", NV_TENSORRT_MAJOR);
#endif
  }

  const nv::IDimensionExpr& expr_of(Dim dim) {
    if (dim.is_known()) return made(builder_.constant(to_extent(dim.number())));
    Term& term = terms_[dim.id()];
    if (term.expr == nullptr) {
      const auto op = theirs(kOperations, term.op).value_or(nv::DimensionOperation{});
      term.expr = builder_.operation(op, expr_of(term.a), expr_of(term.b));
    }
    return made(term.expr);
  }

 private:
  struct Term {
    const nv::IDimensionExpr* expr;
    DimOp op = DimOp::sum;
    Dim a;
    Dim b;
  };

  static const nv::IDimensionExpr& made(const nv::IDimensionExpr* expr) {
    if (expr == nullptr) refuse("TensorRT could not make the expression for an output's extent");
    return *expr;
  }

  Dim add(const Term& term) {
    terms_.push_back(term);
    return Dim::term(terms_.size() - 1);
  }

  nv::IExprBuilder& builder_;
  std::vector<Term> terms_;
};

bool append_ports(std::vector<Port>& ports, Node::Descs descs) {
  for (const nv::PluginTensorDesc& desc : descs) {
    std::optional<Port> port = port_from(desc);
    if (!port) return false;
    ports.push_back(std::move(*port));
  }
  return true;
}

void set_ports(std::vector<Port>& ports, Node::Descs inputs, Node::Descs outputs) {
  ports.clear();
  if (!append_ports(ports, inputs) || !append_ports(ports, outputs))
    refuse("tensor {} has a type or a format that was never accepted", ports.size());
}

}  // namespace

std::int32_t Node::connect(std::int32_t inputs, std::int32_t outputs) noexcept {
  return status_of(name(), [&] { layer_.connect(inputs, outputs); });
}

std::int32_t Node::output_types(std::span<const nv::DataType> inputs, std::int32_t first,
                                std::span<nv::DataType> outputs) const noexcept {
  return status_of(name(), [&] {
    std::vector<DType> given;
    for (const nv::DataType type : inputs) given.push_back(dtype_from(type, "input", given.size()));
    const std::vector<DType> types = layer_.output_types(given, kTyping);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = to_data_type(types.at(first + i));
  });
}

std::int32_t Node::output_shapes(std::span<const nv::DimsExprs> inputs,
                                 std::span<const nv::DimsExprs> shape_inputs, std::int32_t first,
                                 std::span<nv::DimsExprs> outputs,
                                 nv::IExprBuilder& builder) const noexcept {
  return status_of(name(), [&] {
    Expressions expressions(builder);
    const std::vector<DimList> shapes = layer_.output_shapes(
        expressions.dims_of(inputs), expressions, expressions.dims_of(shape_inputs),
        [&](std::size_t output, Dim bound) { return expressions.declare_size(output, bound); });
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const DimList& shape = shapes.at(first + i);
      nv::DimsExprs output{to_rank(shape.size())};
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        output.d[axis] = &expressions.expr_of(shape[axis]);
      outputs[i] = output;
    }
  });
}

bool Node::supports(Descs tensors, std::int32_t inputs, std::int32_t outputs) noexcept {
  return guarded(name(), false, [&] {
    layer_.connect(inputs, outputs);
    ports_.clear();
    return !tensors.empty() && append_ports(ports_, tensors) && layer_.supports(ports_);
  });
}

std::size_t Node::workspace_size(Descs largest_inputs, Descs largest_outputs) const noexcept {
  return guarded(name(), kImpossibleWorkspace, [&] {
    Layer connected = layer_;
    connected.connect(largest_inputs.size(), largest_outputs.size());
    std::vector<Port> ports;
    set_ports(ports, largest_inputs, largest_outputs);
    return workspace_bound(connected, ports);
  });
}

std::vector<std::int32_t> Node::tactics(Descs inputs, Descs outputs) const {
  std::vector<Port> ports;
  set_ports(ports, inputs, outputs);
  return tactics_for(layer_, ports);
}

std::int32_t Node::prepare(Descs inputs, Descs outputs) noexcept {
  return status_of(name(), [&] {
    layer_.connect(inputs.size(), outputs.size());
    set_ports(ports_, inputs, outputs);
    runner_.prepare(layer_, ports_, tactic_);
  });
}

std::int32_t Node::enqueue(const nv::PluginTensorDesc* input_descs,
                           const nv::PluginTensorDesc* output_descs, const void* const* inputs,
                           void* const* outputs, void* workspace, Stream stream) noexcept {
  const std::int32_t status =
      prepare({input_descs, layer_.settings().input_count}, {output_descs, layer_.output_count()});
  if (status != 0) return status;
  return status_of(name(), [&] { runner_.run(inputs, outputs, workspace, stream); });
}

std::string Node::saved() const noexcept {
  return guarded(name(), std::string(),
                 [&] { return save_settings(layer_.op().spec(), layer_.settings()); });
}

}  // namespace opwright::tensorrt
