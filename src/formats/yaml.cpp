#include "formats/yaml.hpp"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>
#include <sstream>

#include "core/text.hpp"

namespace opwright::yaml {
namespace {

constexpr std::size_t kDeepest = 32;
// With aliases expanded. Long text counts as several nodes, since it may hold a list of its own.
constexpr std::size_t kMostNodes = 200'000;
constexpr std::size_t kBytesPerNode = 8;

Location location_of(const YAML::Mark& mark) { return {mark.line + 1, mark.column + 1}; }

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  std::vector<Node> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp starts empty documents for ever.
    if (mark.pos == last_start_) throw YAML::ParserException(mark, "unexpected character");
    last_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({}, mark, anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (!is_utf8(text))
      throw YAML::ParserException(mark, "this text is in another encoding; save the file as UTF-8");
    add({.kind = Node::Kind::scalar, .text = text, .is_bare = tag == "?"}, mark, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw YAML::ParserException(mark, "an alias cannot refer to what holds it");
    spend(found->second, open_.size(), mark);
    place(found->second);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::Mark mark;
    YAML::anchor_t anchor;
  };

  void spend(const Node& node, std::size_t depth, const YAML::Mark& mark) {
    if (depth > kDeepest)
      throw YAML::ParserException(mark,
                                  fmt::format("nested deeper than the limit of {}", kDeepest));
    nodes_ += 1 + node.text.size() / kBytesPerNode;
    if (nodes_ > kMostNodes) {
      throw YAML::ParserException(
          mark, fmt::format("more than the limit of {} values, with aliases expanded", kMostNodes));
    }
    for (const Node& item : node.items) spend(item, depth + 1, mark);
    for (const Entry& entry : node.entries) {
      nodes_ += entry.key.size() / kBytesPerNode;
      spend(entry.value, depth + 1, mark);
    }
  }

  void add(Node node, const YAML::Mark& mark, YAML::anchor_t anchor) {
    node.location = location_of(mark);
    spend(node, open_.size(), mark);
    finish(std::move(node), mark, anchor);
  }

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    const Node node{.kind = kind, .location = location_of(mark)};
    spend(node, open_.size(), mark);
    open_.push_back({node, mark, anchor});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.node.is_map()) pair_up(closed.node);
    finish(std::move(closed.node), closed.mark, closed.anchor);
  }

  void finish(Node node, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      spend(node, 0, mark);
      anchors_[anchor] = node;
    }
    place(std::move(node));
  }

  void place(Node node) {
    if (!open_.empty()) {
      open_.back().node.items.push_back(std::move(node));
    } else if (!node.is_null()) {
      documents.push_back(std::move(node));
    }
  }

  // Turns a map's items, which are keys and values in turn, into its entries.
  void pair_up(Node& map) {
    std::vector<Node> items = std::exchange(map.items, {});
    std::vector<Node> merged;
    std::set<std::string> keys;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      const Node& key = items[i];
      Node& value = items[i + 1];
      if (value.is_null()) value.location = key.location;
      if (!key.is_scalar()) {
        diagnostics_.error(key.location, "a key must be a name");
      } else if (!keys.insert(key.text).second) {
        diagnostics_.error(key.location, "duplicate key '{}'", key.text);
      } else if (key.is_bare && key.text == "<<" && (value.is_map() || value.is_list())) {
        merged = value.is_map() ? std::vector{value} : value.items;
      } else {
        map.entries.push_back({key.text, std::move(value), key.location});
      }
    }
    if (!merged.empty()) map.entries = merge(std::move(merged), std::move(map.entries));
  }

  // The order of tensors matters, so inherited entries come first, and one that the map overrides
  // keeps its place.
  std::vector<Entry> merge(std::vector<Node> sources, std::vector<Entry> own) {
    std::vector<Entry> entries;
    std::map<std::string, std::size_t> places;
    for (Node& source : sources) {
      if (!source.is_map()) diagnostics_.error(source.location, "only a map can be merged");
      for (Entry& entry : source.entries) {
        if (places.emplace(entry.key, entries.size()).second) entries.push_back(std::move(entry));
      }
    }
    for (Entry& entry : own) {
      const auto place = places.find(entry.key);
      Entry& slot = place == places.end() ? entries.emplace_back() : entries[place->second];
      slot = std::move(entry);
    }
    return entries;
  }

  Diagnostics& diagnostics_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t nodes_ = 0;
  int last_start_ = -1;
};

// yaml-cpp's messages say what it expected, and seldom what the writer did.
std::string_view hint_for(std::string_view text, const YAML::Exception& error) {
  const std::string_view rest = text.substr(std::min<std::size_t>(error.mark.pos, text.size()));
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (has("\r") && !has("\n")) return "; save the file with LF or CRLF line ends, not CR";
  if (has(":\u00A0")) return "; a colon is followed by a no-break space";
  if (has("\n\t")) return "; indent with spaces, not tabs";
  if (rest.starts_with("```")) return "; remove the Markdown fence";
  if (rest.starts_with('[') && error.msg.ends_with("flow not found")) {
    return "; inside [ ] or { }, put an expression with brackets in quotes";
  }
  return "";
}

bool is_plain_text(const std::string& text) {
  constexpr std::array<std::string_view, 7> kWords = {"true", "false", "yes", "no",
                                                      "on",   "off",   "null"};
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c == '_'; };
  const auto is_safe = [](unsigned char c) {
    return c >= ' ' && c < 0x7F && std::string_view(",[]{}:#?\"").find(c) == std::string_view::npos;
  };
  return !text.empty() && (is_letter(text.front()) || text.starts_with("...")) &&
         text.back() != ' ' && std::ranges::all_of(text, is_safe) &&
         std::ranges::count(kWords, lower_case(text)) == 0;
}

void emit_text(YAML::Emitter& out, const std::string& text) {
  if (!is_plain_text(text)) out << YAML::DoubleQuoted;
  out << text;
}

void emit(YAML::Emitter& out, const Node& node) {
  if (node.is_bare) {
    out << node.text;
  } else if (node.is_scalar()) {
    emit_text(out, node.text);
  } else {
    if (node.is_inline || (node.items.empty() && node.entries.empty())) out << YAML::Flow;
    out << (node.is_list() ? YAML::BeginSeq : YAML::BeginMap);
    for (const Node& item : node.items) emit(out, item);
    for (const Entry& entry : node.entries) {
      emit_text(out, entry.key);
      emit(out, entry.value);
    }
    out << (node.is_list() ? YAML::EndSeq : YAML::EndMap);
  }
}

}  // namespace

const Node* Node::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found == entries.end() ? nullptr : &found->value;
}

std::vector<Node> parse(Diagnostics& diagnostics) {
  std::istringstream stream(diagnostics.text());
  TreeBuilder builder(diagnostics);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    diagnostics.error(location_of(error.mark), "cannot read the YAML: {}{}", error.msg,
                      hint_for(diagnostics.text(), error));
    return {};
  }
  return std::move(builder.documents);
}

std::string print(const Node& document) {
  YAML::Emitter out;
  emit(out, document);
  return std::string(out.c_str(), out.size()) + "\n";
}

}  // namespace opwright::yaml
