// Tells devices of one model apart: the first has the model's name, and the others "NAME #2", "NAME #3" and so on.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <tickline/core/config.hpp>
#include <tickline/vulkan/living.hpp>
#include <utility>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

// A card's place among those of its model.
struct twin_rank {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

class device_name : immovable {
 public:
  device_name() { list_.add(*this); }
  ~device_name() { list_.remove(*this); }

  // A card has the same name in every tracer. A second logical device on it takes a number that no card has.
  const std::string& choose(const std::string& model, twin_rank rank) {
    const std::lock_guard lock(list_.mutex);
    for (std::uint32_t index = rank.index;; index += rank.count) {
      std::string name = index == 0 ? model : model + " #" + std::to_string(index + 1);
      const device_name* holder = list_.first;
      while (holder != nullptr && holder->name_ != name) holder = holder->next_;
      if (holder == nullptr) return name_ = std::move(name);
    }
  }

 private:
  friend struct living<device_name>;

  living<device_name>& list_ = living<device_name>::all();
  device_name* next_ = nullptr;
  std::string name_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
