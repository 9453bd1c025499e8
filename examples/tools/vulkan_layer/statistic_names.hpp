// Each driver has names of its own for a shader's statistics. The layer and the command give them the same ones.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

namespace tickline::layer {

/// Drivers tell of spills either in bytes or as a number of instructions or registers.
constexpr std::array<std::string_view, 4> common_statistics{"registers", "shared_bytes", "spill_bytes", "spills"};

/// The place in `common_statistics` of a driver's statistic, or of one of those themselves.
inline std::optional<std::size_t> common_statistic(std::string_view name) {
  constexpr std::pair<std::string_view, std::size_t> names[] = {
      {"Register Count", 0},                                  // NVIDIA
      {"Shared Memory Size", 1},                              //
      {"Local Memory Size", 2},                               //
      {"Registers used", 0},                                  // Turnip, PanVK and Arm
      {"Spill size", 2},                                      // Arm
      {"STP Count", 3},                                       // Turnip
      {"Spills", 3},                                          // PanVK and ANV
      {"GRF registers", 0},                                   // ANV
      {"Workgroup Memory Size", 1},                           //
      {"VGPRs", 0},                                           // RADV
      {"LDS size", 1},                                        //
      {"Scratch size", 2},                                    //
      {"Spilled VGPRs", 3},                                   //
      {"Overall register footprint per shader instance", 0},  // Qualcomm
      {"Scratch memory usage per shader instance", 2}};
  for (std::size_t place = 0; place < common_statistics.size(); ++place) {
    if (name == common_statistics[place]) return place;
  }
  for (const auto& [own, place] : names) {
    if (name == own) return place;
  }
  return std::nullopt;
}

}  // namespace tickline::layer
