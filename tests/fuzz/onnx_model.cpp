#include <random>

#include "formats/spec_file.hpp"
#include "fuzz/target.hpp"
#include "onnx/extract/extract.hpp"
#include "onnx/io/encoding.hpp"
#include "onnx/rewrite/optimize.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace opwright {
namespace {

// Changes one part of a model and keeps it well formed, as changing its bytes seldom does.
class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void mutate(onnx::Model& model) {
    collect(*model.graph);
    for (onnx::Function& function : model.functions) collect(function.body);
    if (nodes_.empty()) return;
    onnx::Node& node = *any_of(nodes_);
    const onnx::Node other = *any_of(nodes_);
    switch (below(6)) {
      case 0:
        node.op_type = other.op_type;
        break;
      case 1:
        node.attributes = other.attributes;
        break;
      case 2:
        (below(2) == 0 ? node.inputs : node.outputs).resize(below(6), other.output());
        break;
      case 3:
        if (!node.inputs.empty()) any_of(node.inputs) = other.input(below(3));
        break;
      default:
        if (!numbers_.empty()) *any_of(numbers_) = any_number();
    }
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  template <typename T>
  T& any_of(std::vector<T>& items) {
    return items[below(items.size())];
  }

  std::int64_t any_number() {
    onnx::Ints extremes = {INT64_MIN, INT64_MAX, INT32_MAX, 1 << 29, std::int64_t{1} << 40};
    return below(3) == 0 ? any_of(extremes) : static_cast<std::int64_t>(below(12)) - 3;
  }

  void collect(onnx::Ints& numbers) {
    for (std::int64_t& number : numbers) numbers_.push_back(&number);
  }

  void collect(onnx::ValueInfo& value) {
    if (!value.type || !value.type->tensor || !value.type->tensor->shape) return;
    for (onnx::Dimension& dim : value.type->tensor->shape->dims) {
      if (dim.value) numbers_.push_back(&*dim.value);
    }
  }

  void collect(onnx::Graph& graph) {
    for (onnx::ValueInfo& input : graph.inputs) collect(input);
    for (onnx::Tensor& tensor : graph.initializers) {
      collect(tensor.dims);
      collect(tensor.int64_data);
    }
    for (onnx::Node& node : graph.nodes) {
      nodes_.push_back(&node);
      for (onnx::Attribute& attribute : node.attributes) {
        collect(attribute.integers);
        if (attribute.integer) numbers_.push_back(&*attribute.integer);
      }
      for_each_subgraph(node, [&](onnx::Graph& inner) { collect(inner); });
    }
  }

  std::mt19937 random_;
  std::vector<onnx::Node*> nodes_;
  std::vector<std::int64_t*> numbers_;
};

bool reads_back(const onnx::Model& model) {
  const std::string bytes = encode(model);
  const std::optional<onnx::Model> again = onnx::decode(bytes);
  return again && encode(*again) == bytes;
}

}  // namespace

void fuzz(std::string_view input) {
  std::optional<onnx::Model> model = onnx::decode(input);
  if (!model) return;
  require(reads_back(*model), "a written model reads back the same");

  onnx::ModelFile file{std::move(*model), "model.onnx"};
  // There are no files to read.
  for_each_tensor(file.model, [](onnx::Tensor& tensor) { tensor.data_location = 0; });
  succeeds([&] { print_specs(extract_specs(file).specs); });
  optimize(file, onnx::Runtime::tensorrt);
  require(reads_back(file.model), "an optimised model reads back the same");
}

}  // namespace opwright

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  std::optional<opwright::onnx::Model> model = opwright::onnx::decode({data, size});
  if (!model || seed % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  opwright::Mutator(seed).mutate(*model);
  return encode(*model).copy(data, most);
}
