#include "testing/tensorrt/engines.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "testing/tensorrt/search.hpp"

namespace opwright::tensorrt {
namespace {

constexpr std::size_t kLargestWorkspace = std::size_t{1} << 48;

void check_identity(const CreatorInfo& own, const CreatorInfo& creators) {
  if (is_same_plugin(own, creators)) return;
  fail(ErrorKind::unreadable,
       "the plugin calls itself '{}' version '{}' in the namespace '{}', so an engine would not "
       "find its creator, '{}' version '{}' in '{}'",
       own.name, own.version, own.name_space, creators.name, creators.version, creators.name_space);
}

OutputShapes output_shapes(LoadedPlugin& plugin, const std::vector<Dims>& inputs,
                           const std::vector<Dims>& shape_inputs) {
  auto shapes = plugin.output_shapes(inputs, Extents::constant, shape_inputs);
  if (!shapes)
    fail(ErrorKind::unavailable, "extents that are computed from a size tensor are not driven");
  return std::move(*shapes);
}

// A plugin may insist on some constant extents, but must not give other shapes without them.
void check_symbolic_shapes(LoadedPlugin& plugin, const std::vector<Dims>& inputs,
                           const std::vector<Dims>& shape_inputs, const OutputShapes& outputs) {
  std::optional<OutputShapes> symbolic;
  try {
    symbolic = plugin.output_shapes(inputs, Extents::symbolic, shape_inputs);
  } catch (const Error&) {
    return;
  }
  if (!symbolic || *symbolic == outputs) return;
  fail(ErrorKind::unreadable,
       "the plugin's outputs are {} for fixed shapes, but {} for dynamic ones",
       fmt::join(to_strings(outputs.shapes), ", "), fmt::join(to_strings(symbolic->shapes), ", "));
}

Wiring wiring_of(const std::vector<DType>& types, std::vector<Dims> inputs,
                 const OutputShapes& outputs) {
  Wiring wiring{.input_count = inputs.size(), .sized_axes = outputs.sized_axes};
  inputs.insert(inputs.end(), outputs.shapes.begin(), outputs.shapes.end());
  for (std::size_t i = 0; i < types.size(); ++i)
    wiring.ports.push_back({.dtype = types[i], .shape = inputs[i]});
  return wiring;
}

}  // namespace

NetworkLayer add_layer(const LoadedCreator& creator, const std::vector<Field>& fields,
                       const std::vector<Port>& inputs, const std::vector<Dims>& largest_inputs,
                       const std::vector<Dims>& shape_inputs) {
  // The original and its fields are gone before the clone is used.
  std::unique_ptr<LoadedPlugin> original = creator.create(std::vector(fields));
  NetworkLayer layer{original->clone()};
  original.reset();
  LoadedPlugin& plugin = *layer.plugin;
  check_identity(plugin.identity(), creator.info());

  std::vector<DType> types;
  std::vector<Dims> shapes;
  for (const Port& input : inputs) {
    types.push_back(input.dtype);
    shapes.push_back(input.shape);
  }
  for (const DType dtype : plugin.output_types(types)) types.push_back(dtype);
  const OutputShapes outputs = output_shapes(plugin, shapes, shape_inputs);
  check_symbolic_shapes(plugin, shapes, shape_inputs, outputs);

  const Profile profile{
      wiring_of(types, shapes, outputs),
      wiring_of(types, largest_inputs, output_shapes(plugin, largest_inputs, shape_inputs))};
  const auto [profiles, reached] = find_formats(plugin, profile);
  layer.profiles = profiles;
  if (profiles.empty()) {
    const bool is_input = reached < inputs.size();
    refuse_as_logged(
        fmt::format("the plugin takes {} {} as {} in no format", is_input ? "input" : "output",
                    is_input ? reached : reached - inputs.size(), to_string(types[reached])));
  }
  return layer;
}

std::vector<Engine> build_engines(const NetworkLayer& layer, Device device) {
  std::vector<Engine> engines;
  for (const Profile& profile : layer.profiles) {
    const std::unique_ptr<LoadedPlugin> built = layer.plugin->clone();
    const std::size_t workspace_size = built->configure(profile);
    if (workspace_size > kLargestWorkspace) refuse_as_logged("no GPU has the plugin's workspace");
    for (const std::int32_t tactic : built->tactics()) {
      Engine& engine = engines.emplace_back(Engine{profile.usual, tactic, workspace_size});
      for (std::size_t i = 0; i < built->output_count(); ++i)
        engine.aliases.push_back(built->aliased_input(i));
      engine.stored = built->reload();
      engine.in_context = engine.stored->attach(tactic, device);
      engine.in_context->change_shape(profile.largest);
      engine.in_context->change_shape(profile.usual);
    }
  }
  return engines;
}

std::string to_string(const Wiring& wiring) {
  std::vector<std::string> texts;
  texts.reserve(wiring.ports.size());
  for (const Port& port : wiring.ports) texts.push_back(to_string(port.dtype, port.format));
  return fmt::format("{} -> {}", fmt::join(std::span(texts).first(wiring.input_count), ", "),
                     fmt::join(std::span(texts).subspan(wiring.input_count), ", "));
}

}  // namespace opwright::tensorrt
