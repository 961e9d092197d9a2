#include "generate/names.hpp"

#include <map>
#include <set>

#include "core/text.hpp"

namespace opwright::generate {
namespace {

constexpr std::size_t kLongestIdentifier = 64;

// C++'s keywords, and the lower-case macros of GCC and the C library that take no arguments.
constexpr std::string_view kReserved =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue contract_assert decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int long mutable namespace new "
    "noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires return short signed sizeof static static_assert static_cast struct "
    "switch template this thread_local throw true try typedef typeid typename typeof union "
    "unsigned using virtual void volatile wchar_t while xor xor_eq "
    "errno i386 linux math_errhandling sched_priority st_atime st_ctime st_mtime stderr stdin "
    "stdout unix";

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_printable(char c) { return c >= ' ' && c <= '~'; }

bool starts_word(std::string_view name, std::size_t i) {
  if (i == 0) return false;
  const char before = name[i - 1];
  if (!is_upper(before) && !is_lower(before) && !is_digit(before)) return true;
  const bool lower_follows = i + 1 < name.size() && is_lower(name[i + 1]);
  return is_upper(name[i]) && (is_lower(before) || lower_follows);
}

class UniqueNames {
 public:
  std::string add(std::string_view name) {
    std::string unique = identifier(name);
    for (int n = 2; !taken_.insert(unique).second; ++n)
      unique = fmt::format("{}_{}", identifier(name), n);
    return unique;
  }

  template <typename Item>
  std::vector<std::string> add(const std::vector<Item>& items) {
    std::vector<std::string> names;
    names.reserve(items.size());
    for (const Item& item : items)
      names.push_back(add(item.member.empty() ? item.name : item.member));
    return names;
  }

 private:
  std::set<std::string> taken_;
};

}  // namespace

std::string identifier(std::string_view name) {
  std::string words;
  for (std::size_t i = 0; i < name.size() && words.size() < kLongestIdentifier; ++i) {
    if (!is_upper(name[i]) && !is_lower(name[i]) && !is_digit(name[i])) continue;
    if (!words.empty() && starts_word(name, i)) words += '_';
    words += name[i];
  }
  if (words.empty()) return "unnamed";
  words = lower_case(is_digit(words.front()) ? 'n' + words : words);
  return std::ranges::count(split(kReserved, ' '), words) > 0 ? words + '_' : words;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '\n') {
      literal += "\\n";
    } else if (!is_printable(c)) {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    } else {
      if (c == '"' || c == '\\' || c == '?') literal += '\\';
      literal += c;
    }
  }
  return literal + '"';
}

std::string comment_text(std::string_view text) {
  std::string safe(trim(text));
  std::ranges::replace_if(
      safe, [](char c) { return !is_printable(c) || c == '\\'; }, ' ');
  for (std::size_t at = 0; (at = safe.find("??", at)) != std::string::npos;) safe.erase(at, 1);
  return safe;
}

std::vector<OperatorNames> names_for(const std::vector<OpSpec>& specs) {
  UniqueNames stems;
  std::map<std::string, std::string> kernels;
  for (const OpSpec& spec : specs) {
    if (!spec.kernel.empty() && !kernels.contains(spec.kernel))
      kernels[spec.kernel] = stems.add(spec.kernel);
  }
  std::vector<OperatorNames> names;
  for (const OpSpec& spec : specs) {
    const bool has_siblings = std::ranges::count(specs, spec.name, &OpSpec::name) > 1;
    UniqueNames tensors;
    names.push_back({spec,
                     !spec.kernel.empty()
                         ? kernels[spec.kernel]
                         : stems.add(has_siblings ? spec.name + " v" + spec.version : spec.name),
                     tensors.add(spec.inputs), tensors.add(spec.outputs),
                     UniqueNames().add(spec.attributes)});
  }
  return names;
}

bool introduces_kernel(const OperatorNames& op, const std::vector<OperatorNames>& operators) {
  return &*std::ranges::find(operators, op.stem, &OperatorNames::stem) == &op;
}

}  // namespace opwright::generate
