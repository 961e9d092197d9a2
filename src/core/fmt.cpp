// Stands in for fmt's compiled library, which a plugin cannot count on in somebody else's process.
// Its header-only form would add three seconds to the build of each file that formats anything.

#include <fmt/format-inl.h>

namespace fmt {

template auto locale_ref::get<std::locale>() const -> std::locale;

namespace detail {

template auto decimal_point_impl<char>(locale_ref) -> char;
template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto dragonbox::to_decimal<float>(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal<double>(double) noexcept -> dragonbox::decimal_fp<double>;

}  // namespace detail
}  // namespace fmt
