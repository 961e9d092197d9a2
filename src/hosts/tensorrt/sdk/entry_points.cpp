#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <numeric>
#include <span>

#include "hosts/tensorrt/layer/loaded_runtimes.hpp"
#include "hosts/tensorrt/layer/log.hpp"
#include "hosts/tensorrt/sdk/node.hpp"
#include "spec/node_names.hpp"

namespace opwright::tensorrt {
namespace {

constexpr std::string_view kSubject = "opwright";

PluginList exported_plugins = nullptr;
std::atomic<nv::ILoggerFinder*> logger_finder = nullptr;

bool log_to_tensorrt(LogLevel level, const char* message) {
  using Severity = nv::ILogger::Severity;
  nv::ILoggerFinder* finder = logger_finder;
  nv::ILogger* logger = finder != nullptr ? finder->findLogger() : nullptr;
  if (logger == nullptr) return false;
  logger->log(level == LogLevel::error     ? Severity::kERROR
              : level == LogLevel::warning ? Severity::kWARNING
                                           : Severity::kVERBOSE,
              message);
  return true;
}

// Another major version lays its classes out differently, so any call into it could crash.
std::optional<LoadedRuntime> matching_runtime() {
  const std::vector<LoadedRuntime> runtimes = loaded_runtimes();
  if (runtimes.empty()) return std::nullopt;
  const auto found = std::ranges::find(runtimes, NV_TENSORRT_MAJOR, &LoadedRuntime::major);
  if (found != runtimes.end()) return *found;
  refuse(
      "this plugin library is for TensorRT {0}, but the process has TensorRT {1}; load the one "
      "in tensorrt-{1}/",
      NV_TENSORRT_MAJOR, runtimes.front().major);
}

nv::IPluginRegistry& global_registry() {
  const std::optional<LoadedRuntime> runtime = matching_runtime();
  void* library = runtime ? dlopen(runtime->path.c_str(), RTLD_NOW | RTLD_NOLOAD) : nullptr;
  void* getter = library != nullptr ? dlsym(library, "getPluginRegistry") : nullptr;
  if (getter == nullptr) refuse("TensorRT is not loaded; load it first, or pass its registry");
  return *reinterpret_cast<decltype(&getPluginRegistry)>(getter)();
}

std::unique_ptr<AnyCreator> make_creator(const Plugin& plugin, const Plugin* recorded_as) {
#if OPWRIGHT_HAS_PLUGIN_V3
  if (plugin.interface == Interface::v3) return make_v3_creator(plugin, recorded_as);
#endif
  return make_v2_creator(plugin, recorded_as);
}

std::vector<Plugin> with_second_names(const std::vector<Plugin>& listed) {
  std::vector<Plugin> plugins = listed;
  for (const Plugin& plugin : listed) {
    if (is_known_to_parser(plugin.name))
      plugins.emplace_back(plugin).name = node_name(plugin.op.spec());
  }
  return plugins;
}

// One with a namespace, since without that it could be taken for somebody else's.
const Plugin* find_equivalent(const std::vector<Plugin>& plugins, const Plugin& wanted) {
  const auto found = std::ranges::find_if(plugins, [&](const Plugin& plugin) {
    return &plugin.op.spec() == &wanted.op.spec() && plugin.interface == wanted.interface &&
           !plugin.name_space.empty();
  });
  return found == plugins.end() ? nullptr : &*found;
}

struct Creators {
  /// Replacements are given `exported`. An engine records each as one of those, or else of these.
  explicit Creators(std::vector<Plugin> listed, const std::vector<Plugin>* exported = nullptr)
      : plugins(std::move(listed)) {
    for (const Plugin& plugin : plugins) {
      const Plugin* recorded_as =
          exported != nullptr ? find_equivalent(*exported, plugin) : nullptr;
      if (exported != nullptr && recorded_as == nullptr)
        recorded_as = find_equivalent(plugins, plugin);
      creators.push_back(make_creator(plugin, recorded_as).release());
    }
  }

  std::vector<Plugin> plugins;
  std::vector<AnyCreator*> creators;
};

// No creator is ever destroyed, since a registry may use it until the process has ended.
const Creators& exports() {
  static const auto* const made = new Creators(
      exported_plugins != nullptr ? with_second_names(exported_plugins()) : std::vector<Plugin>());
  return *made;
}

const Creators& replacements(PluginList list) {
  static std::mutex mutex;
  static auto* const made = new std::map<PluginList, Creators>;
  const std::lock_guard lock(mutex);
  if (const auto found = made->find(list); found != made->end()) return found->second;
  return made->try_emplace(list, list(), &exports().plugins).first->second;
}

AnyCreator* const* exported_creators(std::int32_t& count) noexcept {
  count = 0;
  return guarded<AnyCreator* const*>(kSubject, nullptr, [&] {
    matching_runtime();
    const std::vector<AnyCreator*>& creators = exports().creators;
    count = static_cast<std::int32_t>(creators.size());
    return creators.data();
  });
}

AnyCreator* find_creator(nv::IPluginRegistry& registry, const Plugin& plugin) {
#if OPWRIGHT_HAS_PLUGIN_V3
  return registry.getCreator(plugin.name.c_str(), plugin.version.c_str(),
                             plugin.name_space.c_str());
#else
  return registry.getPluginCreator(plugin.name.c_str(), plugin.version.c_str(),
                                   plugin.name_space.c_str());
#endif
}

// Replaces those at these positions, or else none of them.
void replace(nv::IPluginRegistry& registry, const Creators& ours,
             std::span<const std::size_t> order) {
  if (order.empty()) return;
  const Plugin& plugin = ours.plugins[order.front()];
  AnyCreator& creator = *ours.creators[order.front()];
  AnyCreator* current = find_creator(registry, plugin);
  if (current == &creator) return replace(registry, ours, order.subspan(1));
  // This fails for one in a parent registry, which ours then hides.
  const bool has_displaced = current != nullptr && registry.deregisterCreator(*current);
  const bool is_registered = registry.registerCreator(creator, plugin.name_space.c_str());
  try {
    if (!is_registered) {
      refuse(
          "TensorRT would not register {} version {}. If loadLibrary brought the one that it has, "
          "deregister that library first",
          plugin.name, plugin.version);
    }
    replace(registry, ours, order.subspan(1));
  } catch (const Error&) {
    if (is_registered) registry.deregisterCreator(creator);
    if (has_displaced) registry.registerCreator(*current, plugin.name_space.c_str());
    throw;
  }
}

}  // namespace

// Some servers only open a plugin library, and expect it to register itself. Doing that unasked
// would make TensorRT's own loadLibrary fail, since the names would be taken.
Exports::Exports(PluginList list) noexcept {
  exported_plugins = list;
  const char* const setting = std::getenv("OPWRIGHT_TENSORRT_REGISTER");
  if (setting == nullptr || std::string_view(setting) != "1") return;
  guarded(kSubject, false, [] {
    std::vector<std::size_t> order(exports().plugins.size());
    std::iota(order.begin(), order.end(), 0);
    replace(global_registry(), exports(), order);
    return true;
  });
}

bool replace_plugins(void* registry, PluginList list) noexcept {
  return guarded(kSubject, false, [&] {
    matching_runtime();
    auto& target =
        registry != nullptr ? *static_cast<nv::IPluginRegistry*>(registry) : global_registry();
    const Creators& ours = replacements(list);
    // Those that may be refused come first. Once another version of a name has been registered,
    // TensorRT 10.16 no longer deregisters the library that holds that name cleanly.
    std::vector<std::size_t> order(ours.plugins.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(), [&](std::size_t i) {
      return find_creator(target, ours.plugins[i]) != nullptr;
    });
    replace(target, ours, order);
    return true;
  });
}

// NOLINTBEGIN(readability-identifier-naming): TensorRT looks for these names.
#pragma GCC visibility push(default)
extern "C" {

#if OPWRIGHT_HAS_PLUGIN_V3
AnyCreator* const* getCreators(std::int32_t& count) { return exported_creators(count); }
#else
AnyCreator* const* getPluginCreators(std::int32_t& count) { return exported_creators(count); }
#endif

void setLoggerFinder(nv::ILoggerFinder* finder) {
  try {
    matching_runtime();
    logger_finder = finder;
    set_log_sink(log_to_tensorrt);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): getCreators says it.
  }
}

// For `opwright test` and `opwright doctor`, which load the library without TensorRT.
int opwright_tensorrt_major() { return NV_TENSORRT_MAJOR; }
void opwright_tensorrt_use_cpu(int is_used) { use_cpu(is_used != 0); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace opwright::tensorrt
