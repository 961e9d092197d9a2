// `opwright test --host tensorrt`

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "core/text.hpp"
#include "spec/node_names.hpp"
#include "testing/graph.hpp"
#include "testing/hosts.hpp"
#include "testing/tensorrt/bindings.hpp"
#include "testing/tensorrt/case_call.hpp"
#include "testing/tensorrt/library.hpp"
#include "testing/tensorrt/parser.hpp"
#include "testing/trial.hpp"

namespace opwright::tensorrt {
namespace {

namespace fs = std::filesystem;

// Of the name that a model gives the operator, or else its own: one of its version and namespace if
// there is one, or else the nearest.
const LoadedCreator& choose_creator(const PluginLibrary& library, const OpSpec& spec) {
  const auto likeness = [&](const std::unique_ptr<LoadedCreator>& creator) {
    const CreatorInfo& info = creator->info();
    return std::tuple(info.name == node_name(spec), info.name == spec.name,
                      info.version == spec.version, info.name_space == spec.name_space);
  };
  const LoadedCreator& nearest = **std::ranges::max_element(library.creators(), {}, likeness);
  if (std::ranges::count(node_names(spec), nearest.info().name) > 0) return nearest;
  fail(ErrorKind::unreadable, "the library has no plugin '{}'{}", spec.name,
       suggestion(spec.name, names_of(library.info().creators)));
}

std::string describe(const CreatorInfo& creator) {
  return fmt::format("{} '{}' version {} in the namespace '{}'",
                     creator.interface == Interface::v3 ? "IPluginV3" : "IPluginV2DynamicExt",
                     creator.name, creator.version, creator.name_space);
}

class Attempt {
 public:
  Attempt(const PluginLibrary& library, const Operator& op, const Case& test, Device device)
      : library_(library),
        op_(op),
        test_(test),
        device_(device),
        creator_(choose_creator(library, op.spec())),
        call_(op, test, creator_.info()) {}

  // What the plugin refuses is thrown.
  void run(Outcome& outcome) const {
    outcome.policy = describe(creator_.info());
    skip_missing_output_types();
    const bool can_run = library_.run_on(device_);
    const NetworkLayer layer = make_layer(can_run || cuda_device_count() > 0);
    if (!test_.error) outcome.failure = compare_outputs(layer.profiles.front().usual);
    if (!outcome.failure.empty()) return;
    if (!can_run) fail(ErrorKind::unavailable, "the plugin's shapes agree, but it runs on a GPU");

    // Engines may use the stream until they are gone.
    const auto stream = device_.is_cuda() ? gpu::make_stream(device_.index) : nullptr;
    std::vector<Engine> engines = build_engines(layer, device_);
    if (test_.error && !try_to_bind(op_, test_)) {
      outcome.failure = fmt::format("the plugin should refuse the call for '{}'", *test_.error);
      return;
    }
    Trial trial(op_, test_);
    for (const Engine& engine : engines) {
      outcome.policy = fmt::format("{}; {}; tactic {}", describe(creator_.info()),
                                   to_string(engine.wiring), engine.tactic);
      outcome.failure = run_engine(engine, trial, stream.get());
      if (!outcome.failure.empty()) return;
    }
    engines.clear();
    if (!test_.error) run_as_parsed(trial, stream.get(), outcome);
    if (!outcome.failure.empty()) return;
    // A kernel can report bad data only afterwards, in the log.
    if (test_.error) refuse_as_logged("the plugin ran");
    if (const PluginLog log = take_plugin_log(); !log.errors.empty())
      outcome.failure = fmt::format("the plugin logged: {}", fmt::join(log.errors, "; "));
  }

 private:
  // IPluginV2 has no way to fail the question of an output's type.
  void skip_missing_output_types() const {
    const std::optional<int> major = library_.info().major;
    const Call call = try_to_bind(op_, test_).value_or(Call());
    for (const std::optional<TensorDesc>& output : call.outputs) {
      if (!major || !output || Parser(*major).has_type(output->dtype)) continue;
      fail(ErrorKind::unavailable, "TensorRT {} has no tensors of {}", *major,
           to_string(output->dtype));
    }
  }

  // Only the fields differ from what has passed already, so one engine is enough.
  void run_as_parsed(Trial& trial, Stream stream, Outcome& outcome) const {
    if (!call_.parsed_fields || is_known_to_parser(creator_.info().name)) return;
    outcome.policy += "; fields as the ONNX parser makes them";
    NetworkLayer layer = add_layer(creator_, *call_.parsed_fields, call_.inputs,
                                   call_.largest_inputs, call_.shape_inputs);
    layer.profiles.resize(1);
    outcome.failure = compare_outputs(layer.profiles.front().usual);
    if (outcome.failure.empty())
      outcome.failure = run_engine(build_engines(layer, device_).front(), trial, stream);
  }

  NetworkLayer make_layer(bool has_device) const {
    try {
      return add_layer(creator_, call_.fields, call_.inputs, call_.largest_inputs,
                       call_.shape_inputs);
    } catch (const Error& error) {
      if (has_device || error.kind() != ErrorKind::refused) throw;
      // Many plugins ask for the GPU's properties as they are created.
      fail(ErrorKind::unavailable, "perhaps for want of a GPU, {}", error.what());
    }
  }

  // Before anything runs, since buffers of the wrong size would prove nothing.
  std::string compare_outputs(const Wiring& wiring) const {
    const Ports outputs = Ports(wiring.ports).subspan(wiring.input_count);
    if (outputs.size() != call_.outputs.size()) {
      return fmt::format("the plugin has {}, but the spec says {}",
                         counted(outputs.size(), "output"), call_.outputs.size());
    }
    const Call call = bind_case(op_, test_);
    if (wiring.sized_axes.size() != call.sized_axes.size())
      return "the plugin and the spec disagree on which extents depend on data";
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Dims& got = outputs[i].shape;
      const Dims want = call.outputs[call_.outputs[i]].value_or(TensorDesc()).shape;
      if (got == want) continue;
      const auto axis = std::ranges::mismatch(got, want).in1 - got.begin();
      return fmt::format("{}: the plugin makes it {}, but the spec says {}; they differ in {}",
                         op_.spec().outputs[call_.outputs[i]].name, to_string(got), to_string(want),
                         got.size() == want.size() ? fmt::format("extent {}", axis) : "rank");
    }
    return {};
  }

  std::string verdict(const Bindings& bindings, Trial& trial) const {
    std::vector<std::string> names = names_of(op_.spec().inputs);
    names.resize(call_.inputs.size());
    for (const std::size_t output : call_.outputs) names.push_back(op_.spec().outputs[output].name);
    std::string damage = bindings.damage(names);
    if (!damage.empty() || test_.error) return damage;
    std::vector<Tensor> outputs(op_.spec().outputs.size());
    for (std::size_t i = 0; i < call_.outputs.size(); ++i)
      outputs[call_.outputs[i]] = bindings.output(i);
    return trial.judge(opwright::views_of(outputs));
  }

  std::string run_engine(const Engine& engine, Trial& trial, Stream stream) const {
    const Bindings bindings(engine, trial.inputs(), device_);
    bindings.reset();
    bindings.enqueue(stream);
    if (device_.is_cuda()) gpu::synchronize(device_.index, stream);
    std::string failure = verdict(bindings, trial);
    if (!failure.empty() || !device_.is_cuda()) return failure;

    const gpu::Replay replay =
        gpu::capture(device_.index, stream, [&] { bindings.enqueue(stream); });
    bindings.reset();
    replay();
    failure = verdict(bindings, trial);
    return failure.empty() ? failure : "from a CUDA graph: " + failure;
  }

  const PluginLibrary& library_;
  const Operator& op_;
  const Case& test_;
  Device device_;
  const LoadedCreator& creator_;
  CaseCall call_;
};

Outcome run_case_in(const PluginLibrary& library, const Operator& op, const Case& test,
                    Device device) {
  return attempt_case(test, [&](Outcome& outcome) {
    take_plugin_log();
    std::optional<gpu::DeviceScope> current;
    if (device.is_cuda()) current.emplace(device.index);
    try {
      Attempt(library, op, test, device).run(outcome);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      outcome.skipped = error.what();
    }
  });
}

CaseRunner open(const fs::path& given) {
  const fs::path path = !given.empty() ? given
                                       : own_library_folder() /
                                             fmt::format("tensorrt-{}", built_majors().front()) /
                                             "libopwright_tensorrt.so";
  const auto library = std::make_shared<const PluginLibrary>(path);
  if (const std::string& failure = library->info().load_failure; !failure.empty())
    fail(ErrorKind::unreadable, "cannot load {}: {}", path.string(), failure);
  if (library->creators().empty()) {
    fail(ErrorKind::unreadable, "{} has no TensorRT plugins{}", path.string(),
         library->info().has_entry_point ? "" : ": it does not export getCreators");
  }
  return [library](const Operator& op, const Case& test, Device device) {
    return run_case_in(*library, op, test, device);
  };
}

const HostRegistration kRegistration("tensorrt", open);

}  // namespace
}  // namespace opwright::tensorrt
