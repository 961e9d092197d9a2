#include "testing/rotation.hpp"

#include <algorithm>

#include "opwright/sdk/workspace.hpp"
#include "testing/floor.hpp"

namespace opwright {
namespace {

constexpr std::size_t kLeastBytes = 200'000'000;
constexpr std::size_t kFewestSets = 3;
constexpr std::size_t kMostSets = 100;

// The inputs or the outputs of one set, side by side.
class Packing {
 public:
  Packing(std::vector<std::optional<TensorDesc>> descs, bool misaligned)
      : descs_(std::move(descs)) {
    for (const auto& desc : descs_) {
      const std::size_t skew = desc && misaligned ? size_of(desc->dtype) : 0;
      const std::size_t size = desc ? desc->storage_bytes() : 0;
      offsets_.push_back(layout_.add<std::byte>(skew + size).offset + skew);
      payload_ += size;
    }
  }

  std::size_t size() const { return layout_.size(); }
  std::size_t payload() const { return payload_; }
  std::span<std::byte> payload_at(std::byte* start) const {
    return {start, round_up(payload_, kFloorVectorBytes)};
  }
  std::vector<TensorView> views_at(std::byte* start, Device device) const {
    std::vector<TensorView> views(descs_.size());
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (const auto& desc = descs_[i]) views[i] = TensorView(start + offsets_[i], *desc, device);
    }
    return views;
  }

 private:
  std::vector<std::optional<TensorDesc>> descs_;
  std::vector<std::size_t> offsets_;
  WorkspaceLayout layout_;
  std::size_t payload_ = 0;
};

}  // namespace

Rotation::Rotation(const Trial& trial, Device device) {
  const Packing inputs(trial.call().inputs, trial.test().misaligned);
  const Packing outputs(trial.call().outputs, trial.test().misaligned);
  bytes_ = inputs.payload() + outputs.payload();
  const std::size_t count =
      std::clamp(ceil_div(kLeastBytes, std::max<std::size_t>(bytes_, 1)), kFewestSets, kMostSets);
  const std::size_t set_size = inputs.size() + outputs.size();
  memory_ = Buffer(device, count * set_size);

  for (std::size_t i = 0; i < count; ++i) {
    std::byte* read = memory_.data() + i * set_size;
    std::byte* written = read + inputs.size();
    sets_.push_back({inputs.views_at(read, device), outputs.views_at(written, device),
                     inputs.payload_at(read), outputs.payload_at(written)});
  }
  for (std::size_t i = 0; i < trial.inputs().size(); ++i) {
    if (!trial.call().inputs[i]) continue;
    const TensorView& source = trial.inputs()[i];
    copy_bytes(sets_[0].inputs[i].data, device, source.data, source.device, source.storage_bytes());
  }
  for (const Set& set : std::span(sets_).subspan(1)) {
    copy_bytes(set.read.data(), device, memory_.data(), device, inputs.size());
  }
}

}  // namespace opwright
