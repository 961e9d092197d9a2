#include "hosts/python/run.hpp"

#include <memory>
#include <set>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "hosts/python/arguments.hpp"
#include "hosts/python/values.hpp"

namespace opwright::python {
namespace {

// The GIL guards it.
std::set<int> used_gpus;

class PythonCall final : public ArrayCall {
 public:
  PythonCall(const Signature& signature, const ArrayLibrary& library,
             std::span<const nb::handle> arrays)
      : ArrayCall(signature), library_(library), arrays_(arrays) {}

  const nb::list& results() const { return results_; }

 private:
  std::optional<TensorView> view_input(std::size_t input) override {
    if (arrays_[input].is_none()) return std::nullopt;
    if (!first_input_.is_valid()) first_input_ = arrays_[input];
    return library_.view(arrays_[input]);
  }

  TensorView copy_input(std::size_t input, const TensorDesc& desc) override {
    const nb::object& copy = copies_.emplace_back(library_.empty(first_input_, device(), desc));
    copy[nb::ellipsis()] = arrays_[input];
    return library_.view(copy);
  }

  TensorView add_output(const TensorDesc& desc) override {
    const nb::object array = library_.empty(first_input_, device(), desc);
    results_.append(array);
    return library_.view(array);
  }

  // Every array library spells these views alike.
  void trim_output(std::size_t position, const TensorDesc& desc) override {
    const nb::object flat = results_[position].attr("reshape")(-1);
    results_[position] =
        flat[nb::slice(desc.element_count())].attr("reshape")(to_python(desc.shape));
  }

  void* allocate_scratch(const TensorDesc& desc) override {
    scratch_ = library_.scratch(first_input_, device(), desc);
    return scratch_.get();
  }

  Stream open_stream() override {
    used_gpus.insert(device().index);
    Stream stream = library_.current_stream(device());
    try {
      gpu::throw_reported_fault(device().index, stream);
    } catch (const Error& error) {
      fail(error.kind(), "in an earlier call on this stream, {}", error.what());
    }
    return stream;
  }

  ThreadPool& threads() const override { return library_.threads(); }
  bool is_deterministic() const override { return library_.is_deterministic(); }

  const ArrayLibrary& library_;
  std::span<const nb::handle> arrays_;
  nb::handle first_input_;
  nb::list results_;
  std::vector<nb::object> copies_;
  std::shared_ptr<void> scratch_;
};

}  // namespace

nb::object run(const Signature& signature, const ArrayLibrary& library, const nb::tuple& arguments,
               ArrayNode* node) {
  const TupleArguments given(arguments, library);
  const std::vector<nb::handle> arrays = given.tensors(signature.spec());
  PythonCall call(signature, library, arrays);
  call.prepare(arrays.size(), given, node);
  {
    const nb::gil_scoped_release released;
    call.run();
  }
  call.trim();
  return signature.spec().outputs.size() == 1 ? nb::object(call.results()[0])
                                              : nb::object(call.results());
}

void check_used_gpus() {
  const std::set<int> gpus = used_gpus;
  const nb::gil_scoped_release released;
  for (const int index : gpus) gpu::check_all_streams(index);
}

}  // namespace opwright::python
