// A track_set that keeps its name.
#pragma once

#include <string>
#include <tickline/device/track_set.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct device_span {
  text category;
  text name;
  uint64_t begin_ns;
  uint64_t end_ns;
  uint32_t depth;
  uint64_t invocation;
  uint64_t flow;
  uint32_t site_id = 0;
  slot_range more_arguments{};
  bool is_leaf = false;
};

struct track_group : track_set {
  track_group() noexcept {}  // NOLINT(modernize-use-equals-default): `{}` would otherwise make it an aggregate.

  bool add(const device_span& span, slot_range arguments) noexcept {
    rename(name);
    const track_place place{span.begin_ns, span.end_ns, span.depth, span.flow, span.is_leaf};
    return span.site_id != 0 ? add_packed(place, span.site_id, arguments, span.more_arguments)
                             : track_set::add(place, span.category, span.name, span.invocation, arguments);
  }

  std::string name;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
