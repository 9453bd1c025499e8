// A device's place in the trace. Spans on a track must nest, so work that overlaps goes on further tracks.
#pragma once

#include <tickline/device/track.hpp>
#include <tickline/memory/buffer.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Where a span lies, on the host's clock and among the others.
struct track_place {
  uint64_t begin_ns;
  uint64_t end_ns;
  uint32_t depth;        // It nests only in spans of a smaller one.
  uint64_t flow = 0;     // The id of an arrow that points at it, or 0.
  bool is_leaf = false;  // No span will nest in it.
  uint64_t family = 0;   // Unless it is 0, the span nests only in one of the same family.
};

/// It neither throws nor uses the C++ library, since it also stands behind tickline.h.
class track_set : immovable {
 public:
  static constexpr size_t max_tracks = 64;

  explicit track_set(text track_name = {}) noexcept { rename(track_name); }
  ~track_set() {
    for (size_t index = 0; index < count_; ++index) {
      tracks_[index]->~track();
      unmap_pages(tracks_[index], sizeof(track));
    }
  }

  /// Tracks that exist already keep their names.
  void rename(text track_name) noexcept { name_.assign(track_name); }
  [[nodiscard]] text name() const noexcept { return name_; }

  /// Parents come before their children. False if the span overlaps something on every track. `own` and `more` are
  /// lists of arguments, which are cut if they don't fit in one record together.
  bool add(const track_place& place, text category, text span_name, uint64_t invocation, slot_range own,
           slot_range more = {}) noexcept {
    if (category != category_) use_category(category);
    span_arguments list;
    pack_span(list, span_name, invocation, own, more);
    return add_packed(place, category_site_, list.packed(), {});
  }

  /// The same for `arguments` that pack_span() has made. `few_more` are at most 8 slots.
  TICKLINE_DETAIL_INLINE bool add_packed(const track_place& place, uint32_t site_id, slot_range arguments,
                                         slot_range few_more) noexcept {
    const uint32_t meta = meta_of(site_id, record_kind::span);
    if (count_ != 0 && tracks_[0]->try_add_leaf(place, meta, arguments, few_more)) return true;
    return add_anywhere(track_place(place), meta, arguments, few_more);
  }

  /// Makes the first track ahead of its first span.
  void prepare() noexcept {
    if (count_ == 0) grow();
  }

  void end_all() noexcept {
    for (size_t index = 0; index < count_; ++index) tracks_[index]->end_all();
  }

 private:
  using name_text = fixed_text<112>;  // It leaves room for an overlap's number.

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the stack is written before it is read.
  class track {
   public:
    explicit track(text track_name) noexcept : output_(track_name) {}

    /// The commonest case: the span follows the last, and holds neither children nor an arrow.
    TICKLINE_DETAIL_INLINE bool try_add_leaf(const track_place& span, uint32_t meta, slot_range arguments,
                                             slot_range more) noexcept {
      if (!span.is_leaf || span.flow != 0 || span.begin_ns < written_ns_ ||
          (size_ != 0 && !open_[size_ - 1].holds(span)))
        return false;
      output_.leaf(meta, span.begin_ns, span.end_ns, arguments, more);
      written_ns_ = span.end_ns;
      return true;
    }

    bool add(const track_place& span, uint32_t meta, slot_range arguments, slot_range more) noexcept {
      for (; size_ != 0 && !open_[size_ - 1].holds(span); end_innermost()) {
        if (open_[size_ - 1].end_ns > span.begin_ns) return false;
      }
      if (span.begin_ns < written_ns_) return false;
      if (try_add_leaf(span, meta, arguments, more)) return true;
      if (size_ == depth_limit) return false;
      open_[size_] = {span.end_ns, span.family != 0 || size_ == 0 ? span.family : open_[size_ - 1].family, span.depth};
      ++size_;
      output_.begin(meta, span.begin_ns, arguments, more);
      // At the very begin, it would make the reader move the span.
      if (span.flow != 0) output_.flow_in(span.flow, smaller(span.begin_ns + 1, span.end_ns));
      written_ns_ = span.begin_ns;
      return true;
    }

    void end_all() noexcept {
      while (size_ != 0) end_innermost();
    }

   private:
    struct open_span {
      [[nodiscard]] bool holds(const track_place& span) const noexcept {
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

    track_writer output_;
    uint64_t written_ns_ = 0;
    uint32_t size_ = 0;
    open_span open_[depth_limit];
  };

  TICKLINE_DETAIL_HOT bool add_anywhere(const track_place& place, uint32_t meta, slot_range arguments,
                                        slot_range more) noexcept {
    for (size_t index = 0; index < count_ || grow(); ++index) {
      if (tracks_[index]->add(place, meta, arguments, more)) return true;
    }
    return false;
  }

  TICKLINE_DETAIL_COLD void use_category(text category) noexcept {
    process_state* const process = adapter_process();
    category_site_ = process != nullptr ? category_site(*process, category) : 0;
    category_ = category_site_ != 0 ? texts_of(*process->sites, category_site_).category : text();
  }

  TICKLINE_DETAIL_COLD bool grow() noexcept {
    if (count_ == max_tracks) return false;
    const caller_protection protection;
    message_text own_name;
    own_name.append(name_);
    if (count_ != 0) own_name.append(" (overlap ", count_, ")");
    tracks_[count_] = paged<track>(own_name).release();
    if (tracks_[count_] == nullptr) return false;
    ++count_;
    return true;
  }

  name_text name_;
  text category_;  // The latest span's, in the table of sites.
  uint32_t category_site_ = 0;
  size_t count_ = 0;
  track* tracks_[max_tracks] = {};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
