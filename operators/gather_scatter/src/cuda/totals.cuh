#pragma once

#include <opwright/sdk/cuda/vector.cuh>

#include "cuda/params.hpp"

namespace gather_scatter_op {

/// Calls `body(combine)`. A mean accumulates as a sum, and a NaN wins a minimum or a maximum.
template <typename Body>
__device__ void with_combination(Reduction reduction, Body body) {
  if (reduction == Reduction::add || reduction == Reduction::mean) {
    body([](float a, float b) { return a + b; });
  } else if (reduction == Reduction::max) {
    body([](float a, float b) { return b > a || b != b ? b : a; });
  } else if (reduction == Reduction::min) {
    body([](float a, float b) { return b < a || b != b ? b : a; });
  } else if (reduction == Reduction::mul) {
    body([](float a, float b) { return a * b; });
  } else {
    body([](float /*a*/, float b) { return b; });
  }
}

/// What a kernel knows of its call. Knowing more saves registers, so more loads are in flight.
enum class Form : std::uint8_t { any, sum, sum_with_one_head };

/// One thread's N neighbouring columns of one row, while they accumulate. They are of one head.
template <typename T, int N, int kInFlight, Form kForm = Form::any>
class Totals {
 public:
  __device__ Totals(const PullParams& params, int column) : params_(params), column_(column) {
#pragma unroll
    for (float& value : values_.lanes) value = identity_of<float>(reduction());
  }

  __device__ void start_from_data(int row) {
    const auto* data = static_cast<const T*>(params_.pointers.data);
    if (params_.problem.has_whole_data) {
      const Vector vector = Vector::load_once(data + offset(row));
#pragma unroll
      for (int lane = 0; lane < N; ++lane) values_.lanes[lane] = vector[lane];
    } else {
      const float whole_row = gpu::widen(data[row]);
#pragma unroll
      for (float& value : values_.lanes) value = whole_row;
    }
  }

  /// The messages of entries [first, end), in order. It reads to the ends of their groups.
  __device__ void add_messages(const int* entries, int first, int end) {
    const auto* x = static_cast<const T*>(params_.pointers.x);
    const int head = params_.head_size.divide(column_).quotient;
#pragma unroll 1
    for (int at = first & -kEntryGroup; at < end; at += kInFlight) {
      const auto is_listed = [&](int k) { return at + k >= first && at + k < end; };
      Batch batch = load_batch(entries, at, end);
      Vector rows[kInFlight] = {};
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (is_listed(k)) rows[k] = Vector::load(x + offset(batch.sources[k]));
      }
      if (heads() > 1) {
        const auto* weights = static_cast<const T*>(params_.pointers.weights) + head;
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          if (is_listed(k))
            batch.tags[k] = Weight::load(weights + std::int64_t{batch.tags[k].words[0]} * heads());
        }
      }
      with_combination(reduction(), [&](auto combine) {
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          if (!is_listed(k)) continue;
          const float weight = heads() > 0 ? batch.tags[k][0] : 1.0F;
#pragma unroll
          for (int lane = 0; lane < N; ++lane)
            values_.lanes[lane] = combine(values_.lanes[lane], weight * rows[k][lane]);
        }
      });
    }
  }

  /// Rows [first, end) of one level's carries, in order.
  __device__ void add_carries(const float* carries, int first, int end) {
    // As many registers as the messages take.
    constexpr int kCarries = kInFlight * sizeof(Vector) / sizeof(Values);
#pragma unroll 1
    for (int at = first; at < end; at += kCarries) {
      Values rows[kCarries];
#pragma unroll
      for (int k = 0; k < kCarries; ++k)
        rows[k] = *reinterpret_cast<const Values*>(carries + offset(min(at + k, end - 1)));
      with_combination(reduction(), [&](auto combine) {
#pragma unroll
        for (int k = 0; k < kCarries; ++k) {
          if (at + k >= end) continue;
#pragma unroll
          for (int lane = 0; lane < N; ++lane)
            values_.lanes[lane] = combine(values_.lanes[lane], rows[k].lanes[lane]);
        }
      });
    }
  }

  __device__ void divide(int terms) {
#pragma unroll
    for (float& value : values_.lanes) value /= static_cast<float>(terms);
  }

  __device__ void store_carry(float* carries, int span) const {
    *reinterpret_cast<Values*>(carries + offset(span)) = values_;
  }

  __device__ void store_output(int row) const {
    T* to = static_cast<T*>(params_.pointers.output) + offset(row);
    const Vector vector = Vector::rounded([&](int lane) { return values_.lanes[lane]; });
    if constexpr (N > 1) {
      // The output is then the first to leave L2, which keeps x there.
      if (params_.streams_output)
        return __stcs(reinterpret_cast<uint4*>(to), gpu::bit_cast<uint4>(vector));
    }
    vector.store(to);
  }

 private:
  using Vector = gpu::Vector<T, N>;
  using Weight = gpu::Vector<T, 1>;

  struct alignas(N > 1 ? gpu::kVectorBytes : sizeof(float)) Values {
    float lanes[N];
  };

  struct Batch {
    int sources[kInFlight];
    Weight tags[kInFlight];
  };

  __device__ Reduction reduction() const {
    return kForm == Form::any ? params_.problem.reduction : Reduction::add;
  }

  __device__ int heads() const {
    if (kForm == Form::any) return params_.problem.heads;
    return kForm == Form::sum ? 0 : 1;
  }

  __device__ std::int64_t offset(int row) const {
    return std::int64_t{row} * params_.problem.width + column_;
  }

  __device__ Batch load_batch(const int* entries, int at, int end) const {
    const auto* words = reinterpret_cast<const int4*>(entries);
    Batch batch = {};
#pragma unroll
    for (int k = 0; k < kInFlight; k += kEntryGroup) {
      if (at + k >= end) continue;
      const int group = static_cast<unsigned>(at + k) / kEntryGroup;
      int4 sources;
      int4 tags = {};
      if (heads() == 0) {
        sources = words[group];
      } else {
        const int4 low = words[2 * group];
        const int4 high = words[2 * group + 1];
        sources = {low.x, low.z, high.x, high.z};
        tags = {low.y, low.w, high.y, high.w};
      }
      memcpy(batch.sources + k, &sources, sizeof(sources));
      memcpy(batch.tags + k, &tags, sizeof(tags));
    }
    return batch;
  }

  const PullParams& params_;
  int column_;
  Values values_;
};

}  // namespace gather_scatter_op
