#include "testing/peers.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace opwright {
namespace {

Speedup speedup_of(const std::string& family, const std::map<std::string, double>& by_workload) {
  std::vector<double> ratios;
  double logarithms = 0;
  for (const auto& [name, ratio] : by_workload) {
    ratios.push_back(ratio);
    logarithms += std::log(ratio);
  }
  return {family, ratios.size(), std::exp(logarithms / static_cast<double>(ratios.size())),
          median(ratios)};
}

}  // namespace

Peers parse_peers(std::string_view text, const std::string& origin) {
  const std::vector<std::string_view> lines = split(without_byte_order_mark(text), '\n');
  const std::vector<std::string_view> header = split(lines.empty() ? "" : lines[0], ',');
  const auto column = [&](std::string_view name) {
    const auto found = std::ranges::find(header, name);
    if (found == header.end()) {
      fail(ErrorKind::unreadable, "{}:1: no comma-separated column is named {}", origin, name);
    }
    return found - header.begin();
  };
  const auto name_column = column("workload");
  const auto time_column = column("best_peer_us");
  Peers peers;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    const std::vector<std::string_view> cells = split(lines[line], ',');
    if (std::ranges::all_of(cells, &std::string_view::empty)) continue;
    const double us =
        cells.size() == header.size() ? parse_float(cells[time_column]).value_or(0) : 0;
    if (!(us > 0)) {
      fail(ErrorKind::unreadable, "{}:{}: expected {} cells, with a time under best_peer_us",
           origin, line + 1, header.size());
    }
    peers[std::string(cells[name_column])] = us;
  }
  return peers;
}

std::vector<Speedup> summarise(const std::vector<Measurement>& rows, const Peers& peers) {
  std::map<std::string, std::map<std::string, double>> families;
  std::map<std::string, double> all;
  for (const Measurement& row : rows) {
    if (!row.failure.empty() || !peers.contains(row.name)) continue;
    double& best = all[row.name];
    best = std::max(best, peers.at(row.name) / row.us);
    families[row.family][row.name] = best;
  }
  std::vector<Speedup> speedups;
  speedups.reserve(families.size() + 1);
  for (const auto& [family, ratios] : families) speedups.push_back(speedup_of(family, ratios));
  if (!all.empty()) speedups.push_back(speedup_of("all", all));
  return speedups;
}

}  // namespace opwright
