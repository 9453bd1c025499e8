// The objects of one type that are alive in a module.
#pragma once

#include <mutex>
#include <new>
#include <tickline/core/config.hpp>
#include <utility>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

template <class Object>
struct living {
  void add(Object& born) {
    const std::lock_guard lock(mutex);
    born.next_ = std::exchange(first, &born);
  }

  void remove(Object& dying) {
    const std::lock_guard lock(mutex);
    Object** link = &first;
    while (*link != &dying) link = &(*link)->next_;
    *link = dying.next_;
  }

  std::mutex mutex;
  Object* first = nullptr;

  TICKLINE_DETAIL_LOCAL static living& all() {
    // Never destroyed: a static tracer can outlive it.
    alignas(living) static char storage[sizeof(living)];
    static living* const objects = new (storage) living;
    return *objects;
  }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
