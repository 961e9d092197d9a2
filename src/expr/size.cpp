#include "expr/size_access.hpp"

namespace opwright {

Size operator+(Size a, Size b) { return SizeAccess::apply(DimOp::sum, a, b); }
Size operator-(Size a, Size b) { return SizeAccess::apply(DimOp::difference, a, b); }
Size operator*(Size a, Size b) { return SizeAccess::apply(DimOp::product, a, b); }
Size operator/(Size a, Size b) { return SizeAccess::apply(DimOp::floor_div, a, b); }
Size ceil_div(Size a, Size b) { return SizeAccess::apply(DimOp::ceil_div, a, b); }
Size min(Size a, Size b) { return SizeAccess::apply(DimOp::min, a, b); }
Size max(Size a, Size b) { return SizeAccess::apply(DimOp::max, a, b); }

}  // namespace opwright
