#include "cuda/policy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>

#include <opwright/sdk/tunables.hpp>

#include "cuda/estimate.hpp"
#include "cuda/geometry.hpp"

namespace group_norm_op {
namespace {

// These keep what the kernel holds in 32 bits clear of overflow.
constexpr std::int64_t kMaxCount = 1 << 30;
constexpr std::int64_t kMaxPitch = 1 << 20;
constexpr std::int64_t kMaxSharedGroup = 1 << 12;
constexpr int kStaticSharedBytes = 64;

// Searches the policies of one problem for the one with the least estimate.
class Search {
 public:
  Search(const Problem& problem, const gpu::Properties& gpu, const Costs& costs,
         const Tunables& tunables, int largest_team)
      : problem_(problem),
        gpu_(gpu),
        costs_(costs),
        largest_team_(largest_team),
        element_bytes_(static_cast<int>(size_of(problem.dtype))),
        slab_groups_(int_tunable(tunables, "SLAB_GROUPS")),
        team_size_(int_tunable(tunables, "TEAM_SIZE")),
        stash_(int_tunable(tunables, "STASH").value_or(kMaxStash)) {
    if (int_tunable(tunables, "WORKGROUP_SIZE")) {
      least_threads_ = most_threads_ = gpu::block_threads(tunables, 0, kMaxThreads);
    }
    const auto split_from = int_tunable(tunables, "SPLIT_MIN_ELEMENTS");
    if (split_from && problem.group_size() < *split_from) team_size_ = 1;
    least_team_size_ = split_from && problem.group_size() >= *split_from ? 2 : 1;
  }

  const std::optional<Policy>& best() const { return best_; }

  void try_columns(int vector_bytes) {
    const int lanes = vector_bytes / element_bytes_;
    const std::int64_t width = problem_.group_channels();
    const bool spans_at_most_two_groups = width + std::gcd(width, lanes) >= lanes;
    if (!problem_.channels_last || problem_.channels % lanes != 0 || problem_.pitch % lanes != 0 ||
        problem_.pitch > kMaxPitch || !spans_at_most_two_groups) {
      return;
    }
    // The fewest groups that make whole vectors.
    const std::int64_t unit = lanes / std::gcd(lanes, width);
    // A thread has at most one column, and merges at most one group.
    const std::int64_t most =
        std::min(problem_.groups,
                 most_threads_ * std::min<std::int64_t>(lanes, width) / width / unit * unit);
    for (std::int64_t groups = unit; most > 0 && groups < 2 * most; groups *= 2) {
      const std::int64_t wanted =
          round_up(std::clamp<std::int64_t>(slab_groups_.value_or(groups), 1, most), unit);
      try_threads({.tiling = Tiling::columns,
                   .vector_bytes = vector_bytes,
                   .slab_groups = static_cast<int>(wanted)});
    }
  }

  void try_planes(int vector_bytes) {
    const int lanes = vector_bytes / element_bytes_;
    if (problem_.channels_last || problem_.pixels < lanes || problem_.pixels > kMaxCount ||
        problem_.group_size() % lanes != 0) {
      return;
    }
    Policy policy{.tiling = Tiling::planes, .vector_bytes = vector_bytes, .slab_groups = 1};
    try_threads(policy);

    // Groups that are too small for a block each.
    if (problem_.group_size() > kMaxSharedGroup || team_size_.value_or(least_team_size_) > 1) {
      return;
    }
    policy.threads =
        static_cast<int>(std::bit_floor<unsigned>(std::clamp(128, least_threads_, most_threads_)));
    policy.team_size = 1;
    // A group's threads read a whole sector at a time, unless it is tiny.
    const auto least_rows = static_cast<int>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(
        std::min<std::int64_t>(32 / vector_bytes, problem_.group_size() / lanes / 8), 2)));
    for (int rows = least_rows; rows <= gpu::kWarpSize; rows *= 2) {
      policy.slab_groups = policy.threads / rows;
      if (slab_groups_ == policy.slab_groups) best_.reset();
      if (slab_groups_.value_or(policy.slab_groups) == policy.slab_groups) consider(policy);
    }
  }

  void try_general() {
    try_threads({.tiling = Tiling::general, .vector_bytes = element_bytes_, .slab_groups = 1});
  }

 private:
  void try_threads(Policy policy) {
    const std::int64_t slab_bytes = policy.slab_groups * problem_.group_channels() * element_bytes_;
    for (policy.threads = least_threads_; policy.threads <= most_threads_; policy.threads *= 2) {
      if (policy.tiling != Tiling::columns || (slab_bytes <= policy.threads * policy.vector_bytes &&
                                               policy.slab_groups <= policy.threads)) {
        try_teams(policy);
      }
    }
  }

  // A lone block; then teams that fill the GPU, or a part of it, in one round or in the fewest
  // rounds that keep everything on the chip.
  void try_teams(Policy policy) {
    policy.team_size = 1;
    const Geometry alone(problem_, policy);
    const int resident = resident_blocks(policy.threads, gpu_);
    const auto filling = [&](std::int64_t rounds) {
      return resident / ceil_div(alone.slabs, rounds);
    };
    const std::int64_t on_chip = alone.vectors - alone.spare_vectors + stash_room(policy, alone);
    const std::int64_t to_fit = ceil_div(alone.vectors, on_chip);
    const std::int64_t rounds = ceil_div(alone.slabs, std::max<std::int64_t>(resident / to_fit, 1));
    const std::int64_t to_index = ceil_div(alone.positions * alone.lanes, kMaxCount);
    const std::int64_t least = std::max(least_team_size_, to_index);
    const int most = std::min(resident, largest_team_);
    if (most < to_index) return;
    for (const std::int64_t wanted :
         {std::int64_t{1}, filling(1) / 4, filling(1) / 2, filling(1), filling(rounds)}) {
      const std::int64_t blocks =
          std::min<std::int64_t>(std::max(team_size_.value_or(wanted), least), most);
      // No block may be left with nothing.
      policy.team_size =
          static_cast<int>(ceil_div(alone.positions, ceil_div(alone.positions, blocks)));
      consider(policy);
    }
  }

  std::int64_t stash_room(const Policy& policy, const Geometry& geometry) const {
    const std::int64_t spare = shared_bytes(policy) - geometry.stash_offset;
    const std::int64_t room = std::min(spare / policy.threads / policy.vector_bytes, stash_);
    return can_stash(policy.vector_bytes) ? std::clamp<std::int64_t>(room, 0, kMaxStash) : 0;
  }

  int shared_bytes(const Policy& policy) const {
    const int share = gpu_.shared_bytes_per_multiprocessor / (kMaxThreads / policy.threads);
    return std::min(gpu_.shared_bytes_per_block, share - gpu::kReservedSharedBytes) -
           kStaticSharedBytes;
  }

  void consider(Policy policy) {
    const Geometry geometry(problem_, policy);
    if (geometry.stash_offset > shared_bytes(policy)) return;
    policy.stashed_vectors =
        static_cast<int>(std::min(stash_room(policy, geometry), geometry.spare_vectors));
    policy.teams = static_cast<int>(std::min<std::int64_t>(
        geometry.slabs, policy.team_size > 1
                            ? resident_blocks(policy.threads, gpu_) / policy.team_size
                            : kMaxCount));
    const double time = estimate_us(problem_, policy, gpu_, costs_);
    if (best_ && time >= best_time_) return;
    best_ = policy;
    best_time_ = time;
  }

  const Problem& problem_;
  const gpu::Properties& gpu_;
  const Costs& costs_;
  int largest_team_;
  int element_bytes_;
  /// The block sizes to try.
  int least_threads_ = gpu::kWarpSize;
  int most_threads_ = kMaxThreads;
  std::optional<std::int64_t> slab_groups_;
  std::optional<std::int64_t> team_size_;
  std::int64_t least_team_size_;
  std::int64_t stash_;
  std::optional<Policy> best_;
  double best_time_ = 0;
};

}  // namespace

std::string to_string(const Policy& policy) {
  constexpr std::array kTilings = {"columns", "planes", "general"};
  return policy_text({{"STRATEGY", kTilings.at(static_cast<int>(policy.tiling))},
                      {"VECTOR_BYTES", policy.vector_bytes},
                      {"WORKGROUP_SIZE", policy.threads},
                      {"SLAB_GROUPS", policy.slab_groups},
                      {"TEAM_SIZE", policy.team_size},
                      {"STASH", policy.stashed_vectors}});
}

Policy choose_policy(const Problem& problem, bool is_aligned, const gpu::Properties& gpu,
                     const Costs& costs, const Tunables& tunables, int largest_team) {
  const auto element_bytes = static_cast<int>(size_of(problem.dtype));
  const std::int64_t widest =
      tunable_within(tunables, "VECTOR_BYTES", gpu::kVectorBytes, element_bytes,
                     is_aligned ? gpu::kVectorBytes : element_bytes);
  Search search(problem, gpu, costs, tunables, largest_team);
  for (const int bytes : {gpu::kVectorBytes, 4, element_bytes}) {
    if (search.best() || bytes > widest || forced_strategy(tunables) == "general") continue;
    search.try_columns(bytes);
    if (bytes == gpu::kVectorBytes || bytes == element_bytes) search.try_planes(bytes);
  }
  if (!search.best()) search.try_general();
  return search.best().value();
}

}  // namespace group_norm_op
