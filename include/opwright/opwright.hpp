// All of the C++ API. docs/api.md shows how to use it.
#pragma once

#include "opwright/instance.hpp"
#include "opwright/library.hpp"
#include "opwright/operator.hpp"
#include "opwright/ops.hpp"
#include "opwright/plan_cache.hpp"
