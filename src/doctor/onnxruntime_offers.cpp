// ONNX Runtime cannot list what a library has registered, and need not be installed. So the library
// is handed a table with the few functions that registering takes, which note what they are told.

#include <fmt/format.h>
#include <onnxruntime_c_api.h>

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <span>

#include "doctor/checks.hpp"

namespace opwright::onnx {
namespace {

struct Domain {
  std::string name;
  std::vector<const OrtCustomOp*> operators;
};

// The runtime's handles point to these. A library may keep them until it is unloaded.
struct Recorder {
  static Recorder& get() {
    static auto* const recorder = new Recorder();
    return *recorder;
  }
  static OrtStatus* status(const char* message) {
    return reinterpret_cast<OrtStatus*>(&get().messages.emplace_back(message));
  }
  static const char* message_of(const OrtStatus* status) noexcept {
    return reinterpret_cast<const std::string*>(status)->c_str();
  }

  onnxruntime::SessionEntries entries;
  std::list<Domain> domains;
  std::list<std::string> messages;
  std::vector<const Domain*> added;
  std::uint32_t api_version = 0;
};

OrtStatus* unsupported() {
  return Recorder::status("it needs more of ONNX Runtime than registering");
}

// A library that was built for a later runtime sees a longer table.
struct Table {
  Table() {
    std::array<OrtStatus* (*)(), sizeof(Table) / sizeof(void*)> slots;
    slots.fill(unsupported);
    std::ranges::copy(std::as_bytes(std::span(slots)), reinterpret_cast<std::byte*>(this));
    api.CreateStatus = [](OrtErrorCode, const char* text) noexcept {
      return Recorder::status(text);
    };
    api.GetErrorCode = [](const OrtStatus*) noexcept { return ORT_FAIL; };
    api.GetErrorMessage = Recorder::message_of;
    api.ReleaseStatus = [](OrtStatus*) {};
    api.ReleaseCustomOpDomain = [](OrtCustomOpDomain*) {};
    api.CreateCustomOpDomain = [](const char* name, OrtCustomOpDomain** made) noexcept {
      *made =
          reinterpret_cast<OrtCustomOpDomain*>(&Recorder::get().domains.emplace_back(Domain{name}));
      return OrtStatusPtr();
    };
    api.CustomOpDomain_Add = [](OrtCustomOpDomain* domain, const OrtCustomOp* op) noexcept {
      reinterpret_cast<Domain*>(domain)->operators.push_back(op);
      return OrtStatusPtr();
    };
    api.HasSessionConfigEntry = [](const OrtSessionOptions*, const char* key, int* has) noexcept {
      *has = Recorder::get().entries.contains(key) ? 1 : 0;
      return OrtStatusPtr();
    };
    api.GetSessionConfigEntry = [](const OrtSessionOptions*, const char* key, char* value,
                                   std::size_t* size) noexcept {
      const auto found = Recorder::get().entries.find(key);
      if (found == Recorder::get().entries.end()) return Recorder::status("there is no such entry");
      const std::size_t room = std::exchange(*size, found->second.size() + 1);
      if (value != nullptr) std::copy_n(found->second.c_str(), std::min(room, *size), value);
      return OrtStatusPtr();
    };
    api.AddCustomOpDomain = [](OrtSessionOptions*, OrtCustomOpDomain* domain) noexcept {
      Recorder::get().added.push_back(reinterpret_cast<Domain*>(domain));
      return OrtStatusPtr();
    };
  }

  OrtApi api;
  std::array<void*, 1024> later;
};

const OrtApiBase kRuntime = {
    [](std::uint32_t version) noexcept {
      static const Table table;
      Recorder::get().api_version = std::max(Recorder::get().api_version, version);
      return &table.api;
    },
    []() noexcept { return "1.24.0"; },
};

// Members were added to OrtCustomOp in these versions of the API.
constexpr std::uint32_t kWithOptional = 8;
constexpr std::uint32_t kWithVariadic = 14;
constexpr std::uint32_t kWithOpsets = 17;

Count count_of(const OrtCustomOp* op, bool inputs) {
  const std::size_t declared = (inputs ? op->GetInputTypeCount : op->GetOutputTypeCount)(op);
  const auto presence =
      inputs ? &OrtCustomOp::GetInputCharacteristic : &OrtCustomOp::GetOutputCharacteristic;
  if (op->version < kWithOptional) return {declared, declared};
  Count count{.most = declared};
  for (std::size_t i = 0; i < declared; ++i) {
    if ((op->*presence)(op, i) == INPUT_OUTPUT_REQUIRED) count.least = i + 1;
    if ((op->*presence)(op, i) == INPUT_OUTPUT_VARIADIC && op->version >= kWithVariadic)
      count = {i + (inputs ? op->GetVariadicInputMinArity : op->GetVariadicOutputMinArity)(op),
               Count::kAny};
  }
  return count;
}

// There is one OrtCustomOp for each provider and each list of types.
Check check_against(const std::vector<const OrtCustomOp*>& overloads) {
  return [overloads](const Use& use, const ModelFile&, Findings& findings) {
    check_count("input", use.node.inputs, count_of(overloads[0], true), findings);
    check_count("output", use.node.outputs, count_of(overloads[0], false), findings);
    std::vector<std::vector<Type>> accepted;
    for (const OrtCustomOp* op : overloads) {
      std::vector<Type>& types = accepted.emplace_back();
      for (std::size_t i = 0; i < op->GetInputTypeCount(op); ++i)
        types.push_back(static_cast<Type>(op->GetInputType(op, i)));
    }
    check_input_types(use, accepted, findings);
  };
}

bool is_for_cpu(const OrtCustomOp* op) {
  const char* provider = op->GetExecutionProviderType(op);
  return provider == nullptr || std::string_view(provider) == "CPUExecutionProvider";
}

Offer identity_of(const Domain& domain, const OrtCustomOp* op) {
  Offer offer{.name = op->GetName(op),
              .family = is_same_domain(domain.name, "") ? "" : domain.name};
  if (op->version < kWithOpsets) return offer;
  if (op->GetStartVersion != nullptr) offer.first_opset = op->GetStartVersion(op);
  if (op->GetEndVersion != nullptr) offer.last_opset = op->GetEndVersion(op);
  return offer;
}

}  // namespace

void list_onnxruntime_offers(void* entry_point, const onnxruntime::SessionEntries& entries,
                             Catalogue& catalogue) {
  Recorder& recorder = Recorder::get();
  recorder.entries = entries;
  recorder.added.clear();
  recorder.api_version = 0;
  const OrtStatus* status = reinterpret_cast<RegisterCustomOpsFn>(entry_point)(
      reinterpret_cast<OrtSessionOptions*>(&recorder), &kRuntime);
  if (status != nullptr) {
    catalogue.is_loaded = false;
    catalogue.findings = {
        {"entry point", fmt::format("RegisterCustomOps failed: {}", Recorder::message_of(status))}};
    return;
  }

  for (const Domain* domain : recorder.added) {
    std::map<std::pair<std::string, std::int64_t>, std::vector<const OrtCustomOp*>> overloads;
    for (const OrtCustomOp* op : domain->operators) {
      overloads[{op->GetName(op), identity_of(*domain, op).first_opset}].push_back(op);
      recorder.api_version = std::max(recorder.api_version, op->version);
    }
    for (const auto& [key, ops] : overloads) {
      Offer& offer = catalogue.offers.emplace_back(identity_of(*domain, ops[0]));
      offer.runs_on_cpu = std::ranges::any_of(ops, is_for_cpu);
      offer.check = check_against(ops);
    }
  }
  catalogue.findings = {
      {.cause = fmt::format("it needs ONNX Runtime 1.{} or later", recorder.api_version)}};
}

}  // namespace opwright::onnx
