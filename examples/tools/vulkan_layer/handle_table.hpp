// What the layer keeps for each Vulkan handle. Finding takes no lock, so threads that record share none.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

namespace tickline::layer {

/// Handles are pointers, except the non-dispatchable ones of a 32-bit system.
template <class Handle>
std::uint64_t number_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<std::uintptr_t>(handle);
  } else {
    return handle;
  }
}

/// A reader may be passing through any node, so an erased one stays in its chain, for the next handle that falls there.
/// Vulkan forbids using a handle while it is made or destroyed, which is all that guards a value.
template <class Value, unsigned ChainBits = 12>
class handle_table {
 public:
  handle_table() = default;
  handle_table(const handle_table&) = delete;
  handle_table& operator=(const handle_table&) = delete;

  ~handle_table() {
    for (auto& chain : chains_) {
      for (node* one = chain.load(std::memory_order_relaxed); one != nullptr;) delete std::exchange(one, one->next);
    }
  }

  template <class Handle>
  [[nodiscard]] Value* find(Handle handle) const {
    const std::uint64_t key = number_of(handle);
    const node* found = key != 0 ? node_with(key, chain_of(key)) : nullptr;
    return found != nullptr ? found->value.get() : nullptr;
  }

  /// Unlike `find`, this may run while the handle is erased.
  [[nodiscard]] bool contains(std::uint64_t key) const { return key != 0 && node_with(key, chain_of(key)) != nullptr; }

  /// Replaces the handle's value, if it has one.
  template <class Handle, class... Arguments>
  Value& emplace(Handle handle, Arguments&&... arguments) {
    auto value = std::make_unique<Value>(std::forward<Arguments>(arguments)...);
    const std::uint64_t key = number_of(handle);
    const std::size_t chain = chain_of(key);
    const std::lock_guard lock(mutex_);
    node* target = node_with(key, chain);
    if (target == nullptr) target = node_with(0, chain);
    if (target == nullptr) {
      target = new node{{0}, nullptr, chains_[chain].load(std::memory_order_relaxed)};
      chains_[chain].store(target, std::memory_order_release);
    }
    target->value.swap(value);
    target->key.store(key, std::memory_order_release);
    return *target->value;
  }

  /// Erases the handle. Do it before the driver is told, which may then give the same handle to another thread.
  template <class Handle>
  std::unique_ptr<Value> take(Handle handle) {
    const std::uint64_t key = number_of(handle);
    const std::lock_guard lock(mutex_);
    node* found = key != 0 ? node_with(key, chain_of(key)) : nullptr;
    if (found == nullptr) return nullptr;
    found->key.store(0, std::memory_order_relaxed);
    return std::move(found->value);
  }

 private:
  struct node {
    std::atomic<std::uint64_t> key;
    std::unique_ptr<Value> value;
    node* next;
  };

  static std::size_t chain_of(std::uint64_t key) {
    return static_cast<std::size_t>(key * 0x9E3779B97F4A7C15U >> (64 - ChainBits));
  }

  [[nodiscard]] node* node_with(std::uint64_t key, std::size_t chain) const {
    node* one = chains_[chain].load(std::memory_order_acquire);
    while (one != nullptr && one->key.load(std::memory_order_acquire) != key) one = one->next;
    return one;
  }

  std::array<std::atomic<node*>, std::size_t{1} << ChainBits> chains_{};
  std::mutex mutex_;
};

/// The one object of a type. It is never destroyed, since a program's own static destructors may still call Vulkan.
template <class Object>
[[gnu::always_inline]] inline Object& lasting() {
  alignas(Object) static char storage[sizeof(Object)];
  static auto* const object = new (storage) Object;
  return *object;
}

}  // namespace tickline::layer
