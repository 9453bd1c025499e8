// A device's place in the trace. Spans on a track must nest, so work that overlaps goes on further tracks.
#pragma once

#include <list>
#include <string>
#include <tickline/device/track.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct device_span {
  text category;
  text name;
  uint64_t begin_ns;
  uint64_t end_ns;
  uint32_t depth;
  uint64_t invocation;
  uint64_t flow;  // 0 for none
  // The fast way: a site that has the category, and arguments that start with the name and hold the invocation.
  uint32_t site_id = 0;
  slot_range more_arguments{};
  bool is_leaf = false;  // it has a site, no children and no arrow
};

class track_group {
 public:
  static constexpr size_t max_tracks = 64;

  // Parents come before their children. False if the span overlaps something on every track.
  bool add(const device_span& span, slot_range arguments) {
    for (track& candidate : tracks_) {
      if (candidate.add(span, arguments)) {
        return true;
      }
    }
    if (tracks_.size() == max_tracks) {
      return false;
    }
    const std::string suffix = tracks_.empty() ? "" : " (overlap " + std::to_string(tracks_.size()) + ")";
    return tracks_.emplace_back(name + suffix).add(span, arguments);
  }

  void end_all() {
    for (track& each : tracks_) {
      each.end_all();
    }
  }

  std::string name;

 private:
  class track {
   public:
    explicit track(const std::string& track_name) : output_(track_name) {}

    bool add(const device_span& span, slot_range arguments) {
      while (!open_.empty() && open_.back().end_ns <= span.begin_ns && !open_.back().holds(span)) {
        end_innermost();
      }
      if (span.begin_ns < written_ns_ || (!open_.empty() && !open_.back().holds(span))) {
        return false;
      }
      if (span.is_leaf) {
        output_.leaf(span.site_id, span.begin_ns, span.end_ns, arguments, span.more_arguments);
        written_ns_ = span.end_ns;
        return true;
      }
      open_.push_back({span.end_ns, span.depth});
      if (span.site_id != 0) {
        output_.begin(span.site_id, span.begin_ns, arguments, span.more_arguments);
      } else {
        output_.begin(span.category, span.name, span.begin_ns, arguments, span.invocation, record_kind::span);
      }
      if (span.flow != 0) {
        output_.flow_in(span.flow, span.begin_ns);
      }
      written_ns_ = span.begin_ns;
      return true;
    }

    void end_all() {
      while (!open_.empty()) {
        end_innermost();
      }
    }

   private:
    struct open_span {
      [[nodiscard]] bool holds(const device_span& span) const { return depth < span.depth && span.end_ns <= end_ns; }

      uint64_t end_ns;
      uint32_t depth;
    };

    void end_innermost() {
      written_ns_ = open_.back().end_ns;
      output_.end(written_ns_);
      open_.pop_back();
    }

    device_track output_;
    std::vector<open_span> open_;
    uint64_t written_ns_ = 0;
  };

  std::list<track> tracks_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
