#include "opwright/sdk/elements.hpp"
#include "runtime/table.hpp"
#include "spec/attribute_values.hpp"

namespace opwright {
namespace {

template <typename Wide>
void convert_through(const TensorView& from, const TensorView& to) {
  Chunk<Wide> chunk;
  for_each_chunk(0, from.element_count(), [&](std::int64_t first, std::size_t size) {
    write_elements(to, first, read_chunk(from, first, size, chunk));
  });
}

void run_as_reference(const Planner& planner, const Call& call, Views inputs, Views outputs) {
  const std::unique_ptr<Kernel> kernel = planner.plan(call, {.threads = 1});
  std::vector<Tensor> results;
  for (const std::optional<TensorDesc>& desc : call.outputs) {
    const Tensor& result = results.emplace_back(desc.value_or(TensorDesc()));
    // Unlike what the outputs under test start as, so an element that is never written differs.
    std::fill_n(result.as<std::byte>(), result.storage_bytes(), std::byte{0});
  }
  const Buffer workspace(Device::cpu(), kernel->workspace_size());
  kernel->run(inputs, views_of(results), {.workspace = {workspace.data(), workspace.size()}});
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!call.outputs[i]) continue;
    const bool is_float = is_floating(results[i].dtype);
    (is_float ? convert_through<double> : convert_through<std::int64_t>)(results[i], outputs[i]);
  }
}

}  // namespace

decltype(Implementation::reference) cpu_kernel_as_reference(
    const OpSpec& spec, Implementation::MakePlanner make_planner) {
  return [spec, make = std::move(make_planner)](const Call& call, Views inputs, Views outputs) {
    run_as_reference(*make(node_attributes(spec, call.attributes), Device::cpu()), call, inputs,
                     outputs);
  };
}

}  // namespace opwright
