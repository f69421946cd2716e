// What the static orphanctl needs of fmt and toml++, of which Debian has no static libraries.
#define TOML_IMPLEMENTATION
#include <fmt/format-inl.h>
#include <nss.h>
#include <toml++/toml.h>

// The templates that fmt's headers leave to its library.
namespace fmt::detail {
template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template locale_ref::locale_ref(const std::locale&);
template std::locale locale_ref::get<std::locale>() const;
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);
template void buffer<char>::append(const char*, const char*);
template void vformat_to(buffer<char>&, string_view, format_args, locale_ref);
}  // namespace fmt::detail

// Otherwise glibc would load the host's NSS modules, which were built for another libc.
[[gnu::constructor]] static void look_up_accounts_only_in_files() {
  __nss_configure_lookup("passwd", "files");
  __nss_configure_lookup("group", "files");
}
