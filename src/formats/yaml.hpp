// YAML as a plain tree, so that only yaml.cpp sees yaml-cpp.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostics.hpp"

namespace opwright::yaml {

struct Entry;

struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  bool is_null() const { return kind == Kind::null; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
  /// The value under `key`, or null.
  const Node* find(std::string_view key) const;

  Kind kind = Kind::null;
  /// A scalar is kept as it was written, since YAML 1.1 takes 0x16 for 22 and 1e-5 for a string.
  std::string text;
  std::vector<Node> items;
  std::vector<Entry> entries;
  Location location;
  /// A scalar without quotes. Others are printed with them where they need them.
  bool is_bare = false;
  /// A collection that is printed on one line.
  bool is_inline = false;
};

struct Entry {
  std::string key;
  Node value;
  Location location;
};

/// The documents of `diagnostics.text()` that are not empty, with aliases and merge keys expanded.
/// After a syntax error there are none.
std::vector<Node> parse(Diagnostics& diagnostics);

/// Quotes every string that any YAML reader might take for something else.
std::string print(const Node& document);

}  // namespace opwright::yaml
