#include "doctor/doctor.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "doctor/lookup.hpp"
#include "doctor/parser_checks.hpp"
#include "onnx/io/standard.hpp"

namespace opwright::onnx {
namespace {

std::string describe(Host host) {
  if (host == Host::native) return "a native library";
  return host == Host::tensorrt ? "a TensorRT plugin library" : "an ONNX Runtime library";
}

// What keeps two libraries from being loaded together.
Findings clashes(const Catalogue& later, const Catalogue& earlier) {
  for (const Offer& ours : later.offers) {
    for (const Offer& theirs : earlier.offers) {
      if (later.host == Host::native || ours.family != theirs.family) continue;
      if (later.host == Host::onnxruntime) {
        return {{"namespace",
                 fmt::format("{} has the domain '{}' too, and a session takes it from only one",
                             earlier.path.string(), ours.family),
                 "give one of the libraries another domain"}};
      }
      if (ours.name != theirs.name || ours.version != theirs.version) continue;
      return {{"name",
               fmt::format("{} has {} version {} too, so TensorRT refuses this whole library",
                           earlier.path.string(), ours.name, ours.version),
               "load only one of them, or give one another namespace"}};
    }
  }
  return {};
}

Findings hidden_operators(const Catalogue& library, const Model& model) {
  if (library.host != Host::onnxruntime || version_of(model.opsets, kMicrosoftDomain) != 0 ||
      std::ranges::count(library.offers, kMicrosoftDomain, &Offer::family) == 0) {
    return {};
  }
  return {{.cause =
               "it adds to com.microsoft, which the model does not import, so the runtime will "
               "not find operators that it fuses to, such as QuickGelu",
           .fix = "put 'com.microsoft' in opset_import at version 1"}};
}

void add_verdict(std::vector<Verdict>& verdicts, const Node& node, const Findings& findings) {
  const std::string subject =
      node.domain.empty() ? node.op_type : node.domain + "::" + node.op_type;
  auto same = std::ranges::find_if(verdicts, [&](const Verdict& other) {
    return other.subject == subject && other.findings == findings;
  });
  if (same == verdicts.end()) same = verdicts.insert(same, {subject, {}, findings});
  same->nodes.push_back(label_of(node));
}

}  // namespace

Diagnosis diagnose(const Examination& examination) {
  const Names& libraries = examination.libraries;
  const ModelFile file = ModelFile::read(examination.model);
  Diagnosis diagnosis;
  std::vector<Verdict>& verdicts = diagnosis.verdicts;
  std::vector<Catalogue> loaded;
  for (const std::string& path : libraries) {
    Catalogue library = open_library(path, examination.session_entries);
    const std::string name = library.path.string();
    verdicts.push_back(
        {library.is_loaded ? name + ", " + describe(library.host) : name, {}, library.findings});
    if (!library.is_loaded) continue;
    std::ranges::move(hidden_operators(library, file.model),
                      std::back_inserter(verdicts.back().findings));
    for (const Catalogue& earlier : loaded) {
      if (earlier.host != library.host) {
        fail(ErrorKind::unreadable, "{} is {}, but {} is {}; check one runtime at a time",
             earlier.path.string(), describe(earlier.host), name, describe(library.host));
      }
      std::ranges::move(clashes(library, earlier), std::back_inserter(verdicts.back().findings));
    }
    loaded.push_back(std::move(library));
  }
  // With a library missing, every node of its would seem to have the wrong name.
  if (loaded.empty() || loaded.size() < libraries.size()) return diagnosis;

  Catalogue all{.host = loaded.front().host, .parser = loaded.front().parser};
  for (const Catalogue& library : loaded)
    all.offers.insert(all.offers.end(), library.offers.begin(), library.offers.end());
  diagnosis.is_for_onnxruntime = all.host == Host::onnxruntime;
  const auto is_wanted = [&](const Node& node) {
    return needs_plugin(file.model, node) ||
           (all.host == Host::tensorrt &&
            (find_named(all.offers, node.op_type) != nullptr || is_misread(all.parser, node)));
  };
  for (const Use& use : find_uses(file, is_wanted)) {
    Findings findings;
    const Offer* offer = look_up(all, use, file.model, findings);
    if (offer != nullptr) {
      Findings checked;
      offer->check(use, file, checked);
      std::ranges::move(checked, std::back_inserter(findings));
    }
    if (offer != nullptr && !offer->runs_on_cpu) {
      diagnosis.needs_gpu = true;
      findings.push_back(
          {.cause = "it has no kernel for the CPU",
           .fix = "make the session with a GPU's provider, such as CUDAExecutionProvider"});
    }
    add_verdict(verdicts, use.node, findings);
  }
  return diagnosis;
}

}  // namespace opwright::onnx
