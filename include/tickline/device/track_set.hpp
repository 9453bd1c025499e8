// A device's place in the trace. Spans on a track must nest, so work that overlaps goes on further tracks.
#pragma once

#include <tickline/device/track.hpp>
#include <tickline/memory/buffer.hpp>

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
  uint64_t family = 0;   // Unless it is 0, the span nests only in one of the same family.
};

/// It neither throws nor uses the C++ library, since it also stands behind tickline.h.
class track_set : immovable {
 public:
  static constexpr size_t max_tracks = 64;

  track_set() = default;
  ~track_set() {
    for (size_t index = 0; index < count_; ++index) {
      tracks_[index]->~track();
      unmap_pages(tracks_[index], sizeof(track));
    }
  }

  /// Parents come before their children. False if the span overlaps something on every track.
  TICKLINE_DETAIL_INLINE bool add(const device_span& span, slot_range arguments, text name) noexcept {
    for (size_t index = 0; index < count_ || grow(name); ++index) {
      if (tracks_[index]->add(span, arguments)) return true;
    }
    return false;
  }

  /// Makes the first track ahead of its first span.
  void prepare(text name) noexcept {
    if (count_ == 0) grow(name);
  }

  /// For a caller that writes leaves by itself, from `begin_ns` on: the first track's lane, or null if that isn't free
  /// by then.
  [[nodiscard]] lane* free_lane(uint64_t begin_ns) noexcept {
    return count_ != 0 ? tracks_[0]->free_lane(begin_ns) : nullptr;
  }
  void note_leaves(uint64_t end_ns) noexcept { tracks_[0]->note_leaves(end_ns); }

  void end_all() noexcept {
    for (size_t index = 0; index < count_; ++index) tracks_[index]->end_all();
  }

 private:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the stack is written before it is read.
  class track {
   public:
    explicit track(text track_name) noexcept : output_(track_name) {}

    TICKLINE_DETAIL_INLINE bool add(const device_span& span, slot_range arguments) noexcept {
      for (; size_ != 0 && !open_[size_ - 1].holds(span); end_innermost()) {
        if (open_[size_ - 1].end_ns > span.begin_ns) return false;
      }
      if (span.begin_ns < written_ns_) return false;
      if (span.is_leaf) {
        output_.leaf(span.site_id, span.begin_ns, span.end_ns, arguments, span.more_arguments);
        written_ns_ = span.end_ns;
        return true;
      }
      if (size_ == depth_limit) return false;
      open_[size_] = {span.end_ns, span.family != 0 || size_ == 0 ? span.family : open_[size_ - 1].family, span.depth};
      ++size_;
      if (span.site_id != 0) {
        output_.begin(span.site_id, span.begin_ns, arguments, span.more_arguments);
      } else {
        output_.begin(span.category, span.name, span.begin_ns, arguments, span.invocation, record_kind::span);
      }
      // At the very begin, it would make the reader move the span.
      if (span.flow != 0) output_.flow_in(span.flow, smaller(span.begin_ns + 1, span.end_ns));
      written_ns_ = span.begin_ns;
      return true;
    }

    [[nodiscard]] lane* free_lane(uint64_t begin_ns) noexcept {
      while (size_ != 0 && open_[size_ - 1].end_ns <= begin_ns) end_innermost();
      return size_ == 0 && written_ns_ <= begin_ns ? output_.recorder() : nullptr;
    }
    void note_leaves(uint64_t end_ns) noexcept { written_ns_ = end_ns; }

    void end_all() noexcept {
      while (size_ != 0) end_innermost();
    }

   private:
    struct open_span {
      [[nodiscard]] bool holds(const device_span& span) const noexcept {
        return depth < span.depth && span.end_ns <= end_ns && (span.family == 0 || span.family == family);
      }

      uint64_t end_ns;
      uint64_t family;
      uint32_t depth;
    };

    void end_innermost() noexcept {
      written_ns_ = open_[--size_].end_ns;
      output_.end(written_ns_);
    }

    device_track output_;
    uint64_t written_ns_ = 0;
    uint32_t size_ = 0;
    open_span open_[depth_limit];
  };

  TICKLINE_DETAIL_COLD bool grow(text name) noexcept {
    if (count_ == max_tracks) return false;
    const caller_protection protection;
    message_text own_name;
    own_name.append(name);
    if (count_ != 0) own_name.append(" (overlap ", count_, ")");
    tracks_[count_] = paged<track>(own_name).release();
    if (tracks_[count_] == nullptr) return false;
    ++count_;
    return true;
  }

  size_t count_ = 0;
  track* tracks_[max_tracks] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
