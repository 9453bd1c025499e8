// --by shape under the Vulkan layer. A dispatch's shape is its grid, its specialization constants, and those of its
// push constants and bound ranges that are sizes. Only all of a shader's dispatches together show which are.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

class shader_shapes {
 public:
  /// The shape of a span that the layer has made of dispatches, or else null. It is final only after `settle`, and
  /// lasts until the next call.
  const std::string* shape_of(const event& span, const site_names& sites);

  /// After a first reading. Returns whether the shapes take a second one.
  bool settle();

 private:
  /// One push constant or range, among the dispatches of one shader, grid and set of constants.
  struct input_values {
    void add(uint64_t value);
    [[nodiscard]] bool is_size() const;

    std::vector<uint64_t> distinct;  // In the order of their first use, up to a limit.
    uint64_t uses = 0;
    uint64_t pattern = 0;  // Two inputs that change together have the same.
  };

  using input_place = std::pair<bool, size_t>;  // Whether it is a range, and its index.
  using variant = std::map<input_place, input_values>;

  struct shader {
    std::map<std::pair<std::string, std::string>, variant> variants;  // By constants and grid.
    std::vector<input_place> shown;
    bool shows_constants = false;
  };

  /// Fills the members below that describe one span. False unless its shape is this class's to tell.
  bool read(const event& span);
  void learn(shader& code);
  void add_sizes(const shader& code, variant& own);

  std::map<std::string, shader, std::less<>> shaders_;
  size_t variant_count_ = 0;
  bool is_settled_ = false;
  uint64_t dispatches_ = 0;
  text listing_;
  std::vector<uint64_t> inputs_[2];  // The push constants, and the ranges.
  std::pair<std::string, std::string> variant_key_;
  std::string shape_;
};

}  // namespace tickline::command
