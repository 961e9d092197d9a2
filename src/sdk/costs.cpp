#include "opwright/sdk/costs.hpp"

#include <algorithm>
#include <cctype>
#include <string>

namespace opwright::gpu {
namespace {

std::string spaced_words(std::string_view name) {
  std::string words = " " + std::string(name) + " ";
  std::ranges::replace_if(
      words, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  return words;
}

}  // namespace

bool is_model(const Card& card, const Card& model) {
  return spaced_words(card.name).find(spaced_words(model.name)) != std::string::npos;
}

Slowdown memory_slowdown(const Card& card, const Card& measured) {
  if (is_model(card, measured) || card.bytes_per_second <= 0 || measured.bytes_per_second <= 0)
    return {};
  const double whole = measured.bytes_per_second / card.bytes_per_second;
  return {whole, whole * card.multiprocessors / measured.multiprocessors};
}

}  // namespace opwright::gpu
