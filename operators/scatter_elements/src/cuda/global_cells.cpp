#include "cuda/strategy.hpp"

namespace scatter_elements_op {

GlobalCells::GlobalCells(const Job& job, WorkspaceLayout& workspace)
    : count_(job.layout.data_count()),
      are_the_output_(job.functions.cell_is_element),
      lifting_is_copying_(job.functions.lift == job.functions.copy) {
  const std::int64_t blocks = ceil_div(count_ * job.element_bytes(), kThreads * gpu::kVectorBytes);
  copy_ = {job.functions.copy, {blocks, kThreads}, job.gpu};
  lift_ = {job.functions.lift, {blocks, kThreads}, job.gpu};
  if (are_the_output_) return;
  memory_ = workspace.add<std::byte>(count_ * job.functions.cell_bytes);
  finish_ = {job.functions.finish, {blocks, kThreads}, job.gpu};
}

void GlobalCells::place(Operands& pointers, const Context& context) const {
  pointers.cells = are_the_output_ ? pointers.output : memory_.in(context.workspace);
}

void GlobalCells::copy_data(const Operands& pointers, Stream stream) const {
  if (pointers.data != pointers.output) copy_({pointers.data, pointers.output, count_}, stream);
}

void GlobalCells::lift(const Operands& pointers, Stream stream) const {
  if (lifting_is_copying_) return copy_data(pointers, stream);
  lift_({pointers.data, pointers.cells, count_}, stream);
}

void GlobalCells::finish(const Operands& pointers, Stream stream) const {
  finish_({pointers.cells, pointers.output, count_}, stream);
}

}  // namespace scatter_elements_op
