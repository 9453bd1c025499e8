// What every other system has in place of android.hpp, which describes these.
#pragma once

#include <tickline/host/options.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr bool has_apps = false;
constexpr bool may_link_files = true;
constexpr bool leaves_by_exit_handler = false;
constexpr text default_output() noexcept { return "trace-%p.json"; }
constexpr text default_ring_file() noexcept { return {}; }
constexpr uint32_t ring_file_mode() noexcept { return 0600; }
constexpr text app_name() noexcept { return {}; }
constexpr text app_folder() noexcept { return {}; }
constexpr text source_of_option(const char* variable) noexcept { return variable; }
constexpr bool read_property(const char* /*variable*/, path_text& /*value*/) noexcept { return false; }
constexpr bool write_to_logcat(text /*lines*/) noexcept { return false; }
constexpr void tell_how_to_fetch(text /*path*/) noexcept {}
constexpr const char* choices_if_signal_is_kept(int64_t /*number*/) noexcept { return nullptr; }
constexpr bool is_debuggerd_handler(void (* /*handler*/)(int)) noexcept { return false; }

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
