// Picks the clock of a hosted build.
#pragma once

#include <tickline/clock/os.hpp>

#if TICKLINE_DETAIL_HOST && defined(__x86_64__)
#include <tickline/clock/x86.hpp>
#elif TICKLINE_DETAIL_HOST && defined(__aarch64__)
#include <tickline/clock/aarch64.hpp>
#else
namespace tickline::TICKLINE_DETAIL_RELEASE::detail {
using native_clock = os_clock;
}
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE {

/// The cheapest clock that is right on this processor.
///
///     tickline::basic_scope<tickline::default_clock> scope(name);
using default_clock = detail::native_clock;

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
