#include "testing/report.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "core/text.hpp"

namespace opwright {
namespace {

constexpr int kNearPercent = 10;

std::string print_gpu(const MeasuredGpu& measured) {
  const gpu::Properties& gpu = measured.properties;
  return fmt::format(
      R"({{"name": {}, "compute_capability": {}, "multiprocessors": {}, )"
      R"("threads_per_multiprocessor": {}, "shared_bytes_per_block": {}, )"
      R"("shared_bytes_per_multiprocessor": {}, "l2_bytes": {}, "bytes_per_second": {}, )"
      R"("usable_multiprocessors": {}}})",
      json_string(gpu.name), gpu.compute_capability, gpu.multiprocessors,
      gpu.threads_per_multiprocessor, gpu.shared_bytes_per_block,
      gpu.shared_bytes_per_multiprocessor, gpu.l2_bytes, measured.bytes_per_second,
      measured.usable_multiprocessors);
}

MeasuredGpu read_gpu(const JsonNode& node) {
  const auto count = [&](const char* key) {
    const std::int64_t value = node.at(key).as_int();
    if (value < 1 || value > INT32_MAX) node.at(key).reject("expected a positive 32-bit integer");
    return static_cast<int>(value);
  };
  return {{node.at("name").as_string(), count("compute_capability"), count("multiprocessors"),
           count("threads_per_multiprocessor"), count("shared_bytes_per_block"),
           count("shared_bytes_per_multiprocessor"), count("l2_bytes")},
          node.at("bytes_per_second").as_float(),
          count("usable_multiprocessors")};
}

}  // namespace

std::string print_report(const Report& report) {
  std::vector<std::string> objects;
  for (const Measurement& row : report.rows) {
    const std::string result =
        row.failure.empty()
            ? fmt::format(R"("us": {:.6g}, "floor_us": {:.6g})", row.us, row.floor_us)
            : fmt::format(R"("us": null, "floor_us": null, "error": {})", json_string(row.failure));
    // Readers take the report for a list of rows, so the first one carries this.
    const std::string gpu =
        objects.empty() && report.gpu ? R"(, "gpu": )" + print_gpu(*report.gpu) : "";
    objects.push_back(fmt::format(R"({{"name": {}, {}, "bytes": {}, "policy": {}{}}})",
                                  json_string(row.name), result, row.bytes, json_string(row.policy),
                                  gpu));
  }
  return fmt::format("[\n  {}\n]\n", fmt::join(objects, ",\n  "));
}

Report parse_report(std::string_view text, const std::string& origin) {
  Report report;
  for (const JsonNode& node : JsonNode::parse(text, origin).items()) {
    if (const auto gpu = node.find("gpu")) report.gpu = read_gpu(*gpu);
    Measurement& row = report.rows.emplace_back();
    row.name = node.at("name").as_string();
    row.policy = node.at("policy").as_string();
    row.bytes = node.at("bytes").as_int();
    if (const auto error = node.find("error")) {
      row.failure = error->as_string();
      continue;
    }
    row.us = node.at("us").as_float();
    row.floor_us = node.at("floor_us").as_float();
    if (!(row.us > 0) || std::isinf(row.us)) node.at("us").reject("expected a time");
  }
  return report;
}

void Regret::add(double chosen_us, double best_us) {
  ++count_;
  near_ += 100 * chosen_us <= (100 + kNearPercent) * best_us ? 1 : 0;
  logarithms_ += std::log(chosen_us / best_us);
}

std::string Regret::summary() const {
  return fmt::format("within {}% of the best candidate on {} of {}, and {:.1f}% behind on average",
                     kNearPercent, near_, counted(count_, "problem"),
                     100 * std::expm1(logarithms_ / count_));
}

Regret regret_of_defaults(const std::vector<Measurement>& rows) {
  Regret regret;
  for (auto first = rows.begin(); first != rows.end(); ++first) {
    if (!first->is_default || !first->failure.empty()) continue;
    double rival = INFINITY;
    for (auto row = first + 1; row != rows.end() && !row->is_default && row->name == first->name;
         ++row) {
      if (row->failure.empty()) rival = std::min(rival, row->us);
    }
    if (std::isfinite(rival)) regret.add(first->us, std::min(first->us, rival));
  }
  return regret;
}

}  // namespace opwright
