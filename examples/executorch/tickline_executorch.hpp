// An ExecuTorch EventTracer that records into Tickline. Copy this file, and give each method a tracer that outlives it:
//
//     tickline_executorch::event_tracer tracer(module.method_meta("forward").get());
//     module.load_method("forward", nullptr, &tracer);
#pragma once

#include <executorch/runtime/core/event_tracer.h>
#include <executorch/runtime/executor/method_meta.h>
#include <tickline/tickline.h>

#include <string>
#include <string_view>

namespace tickline_executorch {

namespace et = executorch::runtime;

class event_tracer : public et::EventTracer {
 public:
  // Each execution is an invocation with the method's name, or with `name`, which tells several models apart.
  explicit event_tracer(const et::MethodMeta& method, const char* name = nullptr)
      : name_(name != nullptr ? name : method.name()) {
    for (std::size_t buffer = 0; buffer < method.num_memory_planned_buffers(); ++buffer)
      planned_bytes_ += method.memory_planned_buffer_size(buffer).get();
    TICKLINE_ALLOCATE(this, planned_bytes_, "planned");
  }
  event_tracer(const event_tracer&) = delete;
  event_tracer& operator=(const event_tracer&) = delete;
  ~event_tracer() override {
    end_inference();
    TICKLINE_FREE(this, planned_bytes_, "planned");
  }

  std::int64_t planned_bytes() const { return planned_bytes_; }

  // The runtime reports no end when an execution fails. Call this then, or the span lasts until the next one begins.
  void end_inference() {
    tickline_end(inference_);
    inference_ = 0;
  }

  et::EventTracerEntry start_profiling(const char* name, et::ChainID /*chain*/, et::DebugHandle /*handle*/) override {
    const std::string_view event = name;
    if (event == "Method::execute" || event == "Method::step") {
      end_inference();
      const tickline_argument planned = integer("planned_bytes", planned_bytes_);
      inference_ = tickline_begin_invocation(name_.c_str(), &planned, 1);
      align_clocks();
      return entry_for(inference_);
    }
    const tickline_argument instruction = integer("instruction", current_debug_handle());
    const tickline_span span = tickline_begin_span(name, &instruction, current_chain_id() != et::kUnsetChainId ? 1 : 0);
    if (event == "DELEGATE_CALL") align_clocks();
    return entry_for(span);
  }

  void end_profiling(et::EventTracerEntry entry) override {
    const auto span = static_cast<tickline_span>(entry.event_id);
    span == inference_ ? end_inference() : tickline_end(span);
  }

  et::EventTracerEntry start_profiling_delegate(const char* name, et::DelegateDebugIntId id) override {
    const tickline_argument instruction = integer("instruction", current_debug_handle());
    const tickline_span span = tickline_begin_span(name != nullptr ? name : name_of(id).c_str(), &instruction, 1);
    align_clocks();
    return entry_for(span);
  }

  void end_profiling_delegate(et::EventTracerEntry entry, const void* /*metadata*/, std::size_t /*size*/) override {
    end_profiling(entry);
  }

  // XNNPACK reports its operators here, when they have all run.
  void log_profiling_delegate(const char* name, et::DelegateDebugIntId id, et_timestamp_t begin, et_timestamp_t end,
                              const void* /*metadata*/, std::size_t /*size*/) override {
    tickline::add_span(name != nullptr ? name : name_of(id).c_str(), to_ns(begin), to_ns(end), "instruction",
                       current_debug_handle());
  }

  // The rest of the interface serves debugging, or allocators that the runtime doesn't report.
  void create_event_block(const char* /*name*/) override {}
  et::AllocatorID track_allocator(const char* /*name*/) override { return 0; }
  void track_allocation(et::AllocatorID /*id*/, std::size_t /*size*/) override {}
  void set_delegation_intermediate_output_filter(et::EventTracerFilterBase* /*filter*/) override {}
  // NOLINTBEGIN(readability-named-parameter)
  using logged = et::Result<bool>;
  using id_type = et::DelegateDebugIntId;
  using tensor = executorch::aten::Tensor;
  logged log_evalue(const et::EValue&, et::LoggedEValueType) override { return false; }
  logged log_intermediate_output_delegate(const char*, id_type, const tensor&) override { return false; }
  logged log_intermediate_output_delegate(const char*, id_type, et::ArrayRef<tensor>) override { return false; }
  logged log_intermediate_output_delegate(const char*, id_type, const int&) override { return false; }
  logged log_intermediate_output_delegate(const char*, id_type, const bool&) override { return false; }
  logged log_intermediate_output_delegate(const char*, id_type, const double&) override { return false; }
  // NOLINTEND(readability-named-parameter)

 private:
  static tickline_argument integer(const char* key, std::int64_t value) {
    return {key, tickline_type_integer, 0, {value}};
  }

  static et::EventTracerEntry entry_for(tickline_span span) {
    et::EventTracerEntry entry{};
    entry.event_id = static_cast<std::int64_t>(span);
    return entry;
  }

  static std::string name_of(et::DelegateDebugIntId id) { return "delegate operator " + std::to_string(id); }

  // Tickline's clock is read first, so a delay between the two reads can't move an operator out of its parent span.
  void align_clocks() {
    aligned_ns_ = tickline::os_clock::now();
    aligned_ticks_ = et::pal_current_ticks();
  }

  std::uint64_t to_ns(et_timestamp_t ticks) const {
    const et_tick_ratio_t ns_per_tick = et::pal_ticks_to_ns_multiplier();
    return aligned_ns_ + (ticks - aligned_ticks_) * ns_per_tick.numerator / ns_per_tick.denominator;
  }

  std::string name_;
  std::int64_t planned_bytes_ = 0;
  tickline_span inference_ = 0;
  std::uint64_t aligned_ns_ = 0;
  et_timestamp_t aligned_ticks_ = 0;
};

}  // namespace tickline_executorch
