// A track_set that keeps its name.
#pragma once

#include <string>
#include <tickline/device/track_set.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct track_group : track_set {
  track_group() noexcept {}  // NOLINT(modernize-use-equals-default): `{}` would otherwise make it an aggregate.

  bool add(const device_span& span, slot_range arguments) noexcept { return track_set::add(span, arguments, name); }

  std::string name;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
