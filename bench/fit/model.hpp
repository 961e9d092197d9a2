// An operator's estimate of time, as a function of its constants.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "opwright/context.hpp"
#include "opwright/sdk/costs.hpp"
#include "opwright/sdk/gpu.hpp"

namespace opwright::fit {

using Constants = std::vector<double>;

struct Estimate {
  std::string policy;
  std::function<double(const Constants&)> us;
};

struct Model {
  /// The folder under operators/.
  std::string family;
  std::vector<std::string> operators;
  std::vector<std::string> names;
  /// Those that the operator would plan with today.
  Constants (*constants_for)(const gpu::Card& card);
  /// Of the policy that `tunables` lead to. Nothing for a call that the operator does not rank.
  std::optional<Estimate> (*estimate)(const Call& call, const gpu::Properties& gpu,
                                      const Constants& constants, const Tunables& tunables);
};

Model deformable_convolution_model();
Model group_norm_model();
Model scatter_elements_model();

/// A planner's view of a tensor, which has no data.
inline TensorView view_of(const std::optional<TensorDesc>& desc) {
  return {nullptr, desc.value_or(TensorDesc())};
}

inline std::int32_t integer_of(const Call& call, const char* attribute) {
  return static_cast<std::int32_t>(call.attributes.at(attribute).as_int());
}

template <typename Costs>
struct Field {
  const char* name;
  double Costs::*member;
};

/// Every member of a struct of constants, in its order.
template <typename Costs, std::size_t kCount>
struct Fields {
  static_assert(sizeof(Costs) == kCount * sizeof(double), "a constant is not listed");

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const Field<Costs>& field : list) all.emplace_back(field.name);
    return all;
  }

  Constants constants_of(const Costs& costs) const {
    Constants constants;
    for (const Field<Costs>& field : list) constants.push_back(costs.*field.member);
    return constants;
  }

  Costs costs_of(const Constants& constants) const {
    Costs costs{};
    for (std::size_t i = 0; i < kCount; ++i) costs.*list[i].member = constants[i];
    return costs;
  }

  std::array<Field<Costs>, kCount> list;
};

template <typename Costs, typename... Others>
constexpr Fields<Costs, 1 + sizeof...(Others)> fields(Field<Costs> first, Others... others) {
  return {{first, others...}};
}

/// The member `name` of the `Costs` that is in scope.
#define OPWRIGHT_COST(name) \
  ::opwright::fit::Field<Costs> { #name, &Costs::name }

}  // namespace opwright::fit
