// A growing array on whole pages. A trace is also written from signal handlers, where the heap may be locked or broken.
#pragma once

#include <new>
#include <tickline/core/text.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// The platform supplies these. Pages start as zeros and cost nothing until they are touched; failure gives null.
TICKLINE_DETAIL_LOCAL void* map_pages(size_t bytes) noexcept;
TICKLINE_DETAIL_LOCAL void unmap_pages(void* pages, size_t bytes) noexcept;

/// Owns an object that has pages of its own, because it is large or starts as zeros. Empty if there is no memory.
template <class Object>
class paged : immovable {
 public:
  explicit paged(decltype(nullptr) /*empty*/) noexcept {}
  template <class... Arguments>
  TICKLINE_DETAIL_INLINE explicit paged(Arguments&&... arguments) noexcept {
    create(arguments...);
  }
  ~paged() { destroy(); }

  template <class... Arguments>
  TICKLINE_DETAIL_INLINE void create(Arguments&... arguments) noexcept {
    void* const pages = map_pages(sizeof(Object));
    if (pages == nullptr) return;
    if constexpr (sizeof...(Arguments) == 0) {
      object_ = new (pages) Object;
    } else {
      object_ = new (pages) Object(arguments...);
    }
  }

  TICKLINE_DETAIL_COLD void destroy() noexcept {
    if (object_ == nullptr) return;
    object_->~Object();
    unmap_pages(release(), sizeof(Object));
  }

  TICKLINE_DETAIL_INLINE Object* release() noexcept {
    Object* const released = object_;
    object_ = nullptr;
    return released;
  }

  [[nodiscard]] TICKLINE_DETAIL_INLINE Object* get() const noexcept { return object_; }
  TICKLINE_DETAIL_INLINE Object* operator->() const noexcept { return object_; }
  TICKLINE_DETAIL_INLINE Object& operator*() const noexcept { return *object_; }
  TICKLINE_DETAIL_INLINE explicit operator bool() const noexcept { return object_ != nullptr; }

 private:
  Object* object_ = nullptr;
};

class byte_buffer : immovable {
 public:
  byte_buffer() = default;
  TICKLINE_DETAIL_COLD ~byte_buffer() {
    if (bytes_ != nullptr) unmap_pages(bytes_, capacity_);
  }

  /// Adds `count` bytes at the end, which are zeros unless truncate() gave them up. Null when memory has run out.
  TICKLINE_DETAIL_NOINLINE char* extend(size_t count) noexcept {
    if (count > capacity_ - size_ || bytes_ == nullptr) {
      const size_t capacity = larger(larger(2 * capacity_, size_ + count), size_t{65536});
      char* const bytes = static_cast<char*>(map_pages(capacity));
      if (bytes == nullptr) return nullptr;
      if (bytes_ != nullptr) {
        copy_bytes(bytes, bytes_, size_);
        unmap_pages(bytes_, capacity_);
      }
      bytes_ = bytes;
      capacity_ = capacity;
    }
    size_ += count;
    return bytes_ + size_ - count;
  }

  /// Returns false when memory has run out.
  TICKLINE_DETAIL_NOINLINE bool append(const void* bytes, size_t count) noexcept {
    char* const room = extend(count);
    if (room != nullptr && count != 0) copy_bytes(room, bytes, count);
    return room != nullptr;
  }

  TICKLINE_DETAIL_COLD bool copy(const byte_buffer& source) noexcept {
    size_ = 0;
    return append(source.bytes_, source.size_);
  }

  TICKLINE_DETAIL_INLINE void truncate(size_t size) noexcept { size_ = size; }
  [[nodiscard]] TICKLINE_DETAIL_INLINE char* data() const noexcept { return bytes_; }
  [[nodiscard]] TICKLINE_DETAIL_INLINE size_t size() const noexcept { return size_; }

 private:
  char* bytes_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// For items that can be copied as bytes.
template <class Item>
class buffer {
 public:
  TICKLINE_DETAIL_INLINE Item* extend(size_t count) noexcept {
    return static_cast<Item*>(static_cast<void*>(bytes_.extend(count * sizeof(Item))));
  }
  TICKLINE_DETAIL_INLINE bool append(const Item* items, size_t count) noexcept {
    return bytes_.append(items, count * sizeof(Item));
  }
  TICKLINE_DETAIL_INLINE void truncate(size_t count) noexcept { bytes_.truncate(count * sizeof(Item)); }
  [[nodiscard]] TICKLINE_DETAIL_INLINE size_t size() const noexcept { return bytes_.size() / sizeof(Item); }
  [[nodiscard]] TICKLINE_DETAIL_INLINE Item* begin() const noexcept {
    return static_cast<Item*>(static_cast<void*>(bytes_.data()));
  }
  [[nodiscard]] TICKLINE_DETAIL_INLINE Item* end() const noexcept { return begin() + size(); }
  TICKLINE_DETAIL_INLINE Item& operator[](size_t index) const noexcept { return begin()[index]; }

 private:
  byte_buffer bytes_;
};

/// A heap sort: it needs no memory, and <algorithm> would triple the header's compile time.
template <class Item, class Before>
void sort(Item* items, size_t count, Before before) noexcept {
  for (size_t unbuilt = count / 2; count > 1;) {
    const bool building = unbuilt > 0;
    const Item sinking = items[building ? --unbuilt : --count];
    if (!building) items[count] = items[0];
    size_t hole = unbuilt;
    for (size_t child = 2 * hole + 1; child < count; hole = child, child = 2 * hole + 1) {
      if (child + 1 < count && before(items[child], items[child + 1])) ++child;
      if (!before(sinking, items[child])) break;
      items[hole] = items[child];
    }
    items[hole] = sinking;
  }
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
