// How measurements compare with other implementations' times.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "testing/bench.hpp"

namespace opwright {

/// The best peer's microseconds, by workload.
using Peers = std::map<std::string, double, std::less<>>;

/// From comma-separated columns, of which `workload` and `best_peer_us` are read.
Peers parse_peers(std::string_view text, const std::string& origin);

/// Of the best peer's time over ours.
struct Speedup {
  std::string family;
  std::size_t workloads;
  double geometric_mean;
  double median;
};

/// One entry for each family, then "all". A workload counts once, with its fastest policy, and not
/// at all if it failed or has no peer.
std::vector<Speedup> summarise(const std::vector<Measurement>& rows, const Peers& peers);

}  // namespace opwright
