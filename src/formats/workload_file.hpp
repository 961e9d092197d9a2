// Benchmark workloads, one JSON object a line, as bench/README.md describes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/case.hpp"
#include "formats/json_node.hpp"

namespace opwright {

/// A line without the keys that every line may have: what it says depends on its `op`.
class WorkloadFields {
 public:
  explicit WorkloadFields(JsonNode line) : line_(std::move(line)) {}

  const JsonNode& line() const { return line_; }
  /// Refuses a key that is neither one of these nor one that every line may have.
  void allow_keys(std::vector<std::string> keys) const;

  /// False if it is left out.
  bool flag(const std::string& key) const;
  std::int64_t integer(const std::string& key, std::int64_t otherwise) const;
  double number(const std::string& key, double otherwise) const;
  /// An integer that is required, and is not negative.
  std::int64_t count(const std::string& key) const;
  /// The first choice if it is left out.
  std::string choice(const std::string& key, const std::vector<std::string>& choices) const;
  DType dtype(const std::string& key, DType otherwise) const;
  Dims extents(const std::string& key) const;
  /// Two extents, for the height and the width.
  Dims sides(const std::string& key, const std::optional<Dims>& otherwise = {}) const;
  /// The least and the greatest side of some boxes.
  ValueRange range(const std::string& key, std::optional<ValueRange> otherwise = {}) const;
  /// The images that `nchw`, `dtype`, `channels_last` and `pitch` describe.
  TensorDesc images() const;

 private:
  JsonNode line_;
};

struct WorkloadLine {
  std::string name;
  std::string op;
  std::uint64_t seed;
  bool misaligned;
  /// Never empty.
  std::vector<Tunables> tunables;
  WorkloadFields fields;
};

/// An `unreadable` error starts with `origin` and the line's number.
std::vector<WorkloadLine> parse_workload_file(std::string_view text, const std::string& origin);

}  // namespace opwright
