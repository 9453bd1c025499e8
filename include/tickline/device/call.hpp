// What ties a device's spans to the host.
#pragma once

#include <tickline/core/config.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE {

/// The host's call that has caused some work on a device. One that is empty stands for none.
struct device_call {
  uint64_t host_ns = 0;  ///< When it was made, on tickline::os_clock.
  uint64_t detail_flow = 0;
  uint64_t detail_invocation = 0;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE
