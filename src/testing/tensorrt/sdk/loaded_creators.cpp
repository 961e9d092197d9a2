#include <dlfcn.h>

#include "testing/tensorrt/sdk/loaded_v2.hpp"
#if OPWRIGHT_HAS_PLUGIN_V3
#include "testing/tensorrt/sdk/loaded_v3.hpp"
#endif

namespace opwright::tensorrt {
namespace {

class Logger final : public nv::ILogger {
  void log(Severity severity, const char* message) noexcept override {
    if (severity <= Severity::kWARNING)
      add_to_plugin_log(severity != Severity::kWARNING, text_of(message));
  }
};

class LoggerFinder final : public nv::ILoggerFinder {
  nv::ILogger* findLogger() override { return &logger_; }

  Logger logger_;
};

template <typename Creator>
CreatorInfo info_of(Creator& creator, Interface interface) {
  CreatorInfo info{text_of(creator.getPluginName()), text_of(creator.getPluginVersion()),
                   text_of(creator.getPluginNamespace()), interface};
  for (const FieldView& field : fields_from(creator.getFieldNames()))
    info.fields.push_back({std::string(field.name), field.type, field.length});
  return info;
}

class Creator final : public LoadedCreator {
 public:
  Creator(AnyCreator& creator, bool is_known_major) : is_known_major_(is_known_major) {
#if OPWRIGHT_HAS_PLUGIN_V3
    const std::string kind = text_of(creator.getInterfaceInfo().kind);
    if (kind == "PLUGIN CREATOR_V3ONE") {
      v3_ = static_cast<nv::IPluginCreatorV3One*>(&creator);
      info_ = info_of(*v3_, Interface::v3);
    }
    if (kind != "PLUGIN CREATOR_V1") return;
#endif
    v2_ = static_cast<nv::IPluginCreator*>(&creator);
    info_ = info_of(*v2_, Interface::v2_dynamic_ext);
  }

  const CreatorInfo& info() const override { return info_; }

  std::unique_ptr<LoadedPlugin> create(const std::vector<Field>& fields) const override {
    FieldCollection collection;
    for (const Field& field : fields) collection.add(field.view());
#if OPWRIGHT_HAS_PLUGIN_V3
    if (v3_ != nullptr) {
      return std::make_unique<LoadedV3>(
          *v3_, v3_->createPlugin("layer", collection.get(), nv::TensorRTPhase::kBUILD),
          "createPlugin");
    }
#endif
    if (!is_known_major_) {
      fail(ErrorKind::unavailable,
           "it is no IPluginV3, and the library does not show which TensorRT it was built for");
    }
    return std::make_unique<LoadedV2>(*v2_, v2_->createPlugin("layer", collection.get()),
                                      "createPlugin");
  }

 private:
  CreatorInfo info_;
  bool is_known_major_;
  nv::IPluginCreator* v2_ = nullptr;
#if OPWRIGHT_HAS_PLUGIN_V3
  nv::IPluginCreatorV3One* v3_ = nullptr;
#endif
};

const void* library_holding(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return info.dli_fbase;
}

// Without those that the runtime registers for its own use.
std::vector<AnyCreator*> registered_creators(void* get_registry) {
  const auto* registry = reinterpret_cast<decltype(&getPluginRegistry)>(get_registry)();
  std::int32_t count = 0;
#if OPWRIGHT_HAS_PLUGIN_V3
  AnyCreator* const* all = registry->getAllCreators(&count);
#else
  AnyCreator* const* all = registry->getPluginCreatorList(&count);
#endif
  std::vector<AnyCreator*> creators;
  for (AnyCreator* creator : span_of(all, count)) {
    const void* vtable = *reinterpret_cast<const void* const*>(creator);
    if (library_holding(vtable) != library_holding(get_registry)) creators.push_back(creator);
  }
  return creators;
}

std::vector<AnyCreator*> list_creators(void* library, bool is_known_major) {
  if (void* lister = dlsym(library, OPWRIGHT_HAS_PLUGIN_V3 ? "getCreators" : "getPluginCreators")) {
    std::int32_t count = 0;
    AnyCreator* const* all = reinterpret_cast<AnyCreator* const* (*)(std::int32_t&)>(lister)(count);
    const auto creators = span_of(all, all != nullptr ? count : 0);
    return {creators.begin(), creators.end()};
  }
  void* get_registry = dlsym(library, "getPluginRegistry");
  if (get_registry == nullptr || !is_known_major) return {};
  return registered_creators(get_registry);
}

}  // namespace

template <>
LoadedCreators find_creators<NV_TENSORRT_MAJOR>(void* library, bool is_known_major) {
  // The library may log as the process ends.
  static auto* const finder = new LoggerFinder;
  if (void* setter = dlsym(library, "setLoggerFinder"); setter != nullptr && is_known_major)
    reinterpret_cast<void (*)(nv::ILoggerFinder*)>(setter)(finder);
  LoadedCreators found;
  for (AnyCreator* creator : list_creators(library, is_known_major)) {
    if (creator != nullptr) found.push_back(std::make_unique<Creator>(*creator, is_known_major));
  }
  // Those of other kinds, which only Python makes.
  std::erase_if(found, [](const auto& creator) { return creator->info().name.empty(); });
  return found;
}

}  // namespace opwright::tensorrt
