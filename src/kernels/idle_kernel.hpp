#pragma once

#include "opwright/kernel.hpp"

namespace opwright {

/// For a call whose outputs are empty.
class IdleKernel final : public Kernel {
 public:
  std::string policy() const override { return "STRATEGY=idle"; }
  void run(Views /*inputs*/, Views /*outputs*/, const Context& /*context*/) const override {}
};

}  // namespace opwright
