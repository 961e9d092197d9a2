// The part of fmt that is not in its headers, compiled once. Its header-only mode would compile
// this in every file.

#include <fmt/format-inl.h>

namespace fmt {

template auto locale_ref::get<std::locale>() const -> std::locale;
template auto detail::dragonbox::to_decimal(float) noexcept -> decimal_fp<float>;
template auto detail::dragonbox::to_decimal(double) noexcept -> decimal_fp<double>;
template auto detail::thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto detail::decimal_point_impl(locale_ref) -> char;

}  // namespace fmt
