// lwp_handler itself. Compiled code calls it with an id in r0, alike on entry and on exit, and takes every register but
// r14, r15 and r28 to survive: the predicates, the loop registers and HVX too. So all of it is assembly, and it calls
// no hook. It knows a thread by its thread pointer, ugp.
#pragma once

#include <tickline/clock/hexagon.hpp>
#include <tickline/hexagon/dsp/state.hpp>

// One opens a packet and one closes it; each reads a counter. The tests replace them, because QEMU reads both as 0.
#ifndef TICKLINE_DETAIL_LWP_CYCLES
#define TICKLINE_DETAIL_LWP_CYCLES "{ r15:14 = " TICKLINE_DETAIL_UPCYCLE "\n"
#define TICKLINE_DETAIL_LWP_TICKS "r15:14 = " TICKLINE_DETAIL_UTIMER " }\n"
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

// Assembly at file scope takes no operands, so the offsets are spelled out.
static_assert(offsetof(dsp_state, lwp_threads) == 0 && offsetof(dsp_state, lwp) == 768 &&
              offsetof(lwp_settings, spans_per_id) == 4 && offsetof(lwp_settings, thread_bytes) == 8 &&
              offsetof(lwp_settings, threads) == 12 && offsetof(lwp_settings, first_thread) == 16 &&
              offsetof(lwp_settings, capture) == 20 && thread_table::multiplier == 0x9E3779B1 &&
              thread_table::shift == 26);
static_assert(offsetof(capture_header, lwp_threads_used) == 72 && offsetof(capture_header, lwp_unrecorded) == 76);
static_assert(offsetof(lwp_thread, limit) == 4 && offsetof(lwp_thread, innermost) == 8 &&
              offsetof(lwp_thread, thread_pointer) == 12 && offsetof(lwp_thread, calls_out_of_range) == 16);
static_assert(offsetof(lwp_totals, cycles) == 8 && offsetof(lwp_totals, begin_cycles) == 16 &&
              offsetof(lwp_totals, parent) == 24 && offsetof(lwp_totals, begin_address) == 28 &&
              offsetof(lwp_totals, end_address) == 32 && offsetof(lwp_totals, open) == 36);
static_assert(offsetof(lwp_span, begin_ticks) == 8 && offsetof(lwp_span, end_cycles) == 16 &&
              offsetof(lwp_span, end_ticks) == 24 && offsetof(lwp_span, id) == 32 &&
              offsetof(lwp_span, end_cursor) == 36);

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

// Once the thread is found: r3 is its lwp_thread, r28 + 24 is the id's lwp_totals, and r5 keeps the predicates.
__asm__(R"(
  .pushsection .text.lwp_handler,"axG",@progbits,lwp_handler,comdat
  .weak lwp_handler
  .type lwp_handler,@function
  .p2align 4
lwp_handler:
  { memd(r29+#-8) = r1:0; memd(r29+#-16) = r3:2; r29 = add(r29,#-32); r14 = ugp }
  { r15 = add(pc,##tickline_anchor@PCREL); r28 = mpyi(r14,##0x9E3779B1) }
  { memd(r29+#8) = r5:4; memd(r29+#0) = r7:6; r5 = p3:0; r4 = lsr(r28,#26) }
  { r3:2 = memd(r15+r4<<#3); r7:6 = memd(r15+#768); r14 = sub(#-1,r14); r28 = mpyi(r0,#40) }
.Ltickline_lwp_compare:
  { p0 = cmp.eq(r2,r14); if (!p0.new) jump:nt .Ltickline_lwp_probe; p1 = cmp.gtu(r6,r0); r1 = add(r28,r3) }
  { if (!p1) jump:nt .Ltickline_lwp_out_of_range; if (p1) r4 = memw(r1+#60); r2 = memw(r3+#8); r28 = r1 }
)" TICKLINE_DETAIL_LWP_CYCLES R"(
    p0 = cmp.eq(r4,#0); if (!p0.new) jump:nt .Ltickline_lwp_exit; r6 = memw(r28+#24) }

  // Entry. The pass goes in the log if it is among the id's first and there is room.
  { p0 = cmp.gtu(r7,r6); r7:6 = memd(r3+#0); memw(r28+#48) = r2; r1 = add(r0,#1) }
  { memd(r28+#40) = r15:14; memw(r28+#52) = r31; p1 = cmp.gtu(r7,r6); r4 = #1 }
  { p0 = and(p0,p1); if (!p0.new) jump:t .Ltickline_lwp_set_open; memw(r3+#8) = r1; r2 = add(r3,r6) }
  { memd(r2+#0) = r15:14; memw(r2+#32) = r0; r7 = add(r6,#40)
)" TICKLINE_DETAIL_LWP_TICKS R"(
  { memd(r2+#8) = r15:14; memw(r3+#0) = r7; r4 = r6 }
.Ltickline_lwp_set_open:
  { memw(r28+#60) = r4; r7:6 = memd(r29+#0); p3:0 = r5 }
.Ltickline_lwp_return:
  { r5:4 = memd(r29+#8); r3:2 = memd(r29+#16) }
  { r1:0 = memd(r29+#24); r29 = add(r29,#32); jumpr r31 }

.Ltickline_lwp_exit:
  { r1:0 = memd(r28+#40); r7:6 = memd(r28+#32); p0 = cmp.eq(r4,#1); r4 = add(r3,r4) }
  { r1:0 = sub(r15:14,r1:0); r2 = memw(r28+#48); memw(r28+#56) = r31 }
  { r7:6 = add(r7:6,r1:0); r1:0 = memd(r28+#24); memw(r3+#8) = r2 }
  { memd(r28+#32) = r7:6; r7:6 = combine(#0,#1); r2 = memw(r3+#0) }
  { r1:0 = add(r1:0,r7:6); if (p0) jump:t .Ltickline_lwp_close; memw(r28+#60) = #0 }
  { memd(r4+#16) = r15:14
)" TICKLINE_DETAIL_LWP_TICKS R"(
  { memd(r4+#24) = r15:14; memw(r4+#36) = r2 }
.Ltickline_lwp_close:
  { memd(r28+#24) = r1:0; r7:6 = memd(r29+#0); p3:0 = r5 }
  { r5:4 = memd(r29+#8); r3:2 = memd(r29+#16) }
  { r1:0 = memd(r29+#24); r29 = add(r29,#32); jumpr r31 }

.Ltickline_lwp_out_of_range:
  { r1:0 = memd(r3+#16); r7:6 = combine(#0,#1) }
  { r1:0 = add(r1:0,r7:6) }
  { memd(r3+#16) = r1:0 }
.Ltickline_lwp_leave:
  { r7:6 = memd(r29+#0); p3:0 = r5; jump .Ltickline_lwp_return }

  // Another thread has this slot of the table, or nobody has.
.Ltickline_lwp_probe:
  { p0 = cmp.eq(r2,#0); if (p0.new) jump:nt .Ltickline_lwp_attach; r4 = add(r4,#1) }
  { r3:2 = memd(r15+r4<<#3); jump .Ltickline_lwp_compare }

  // The thread's first call: take an lwp_thread, then a slot.
.Ltickline_lwp_attach:
  { r1 = memw(r15+#788); if (cmp.eq(r1.new,#0)) jump:nt .Ltickline_lwp_leave }
  { r1 = add(r1,#72); r7 = memw(r15+#780); r4 = add(r4,#-1) }
1:
  { r2 = memw_locked(r1) }
  { p0 = cmp.gtu(r7,r2); if (!p0.new) memw(r1+#4) = #1; r3 = add(r2,#1) }
  { if (!p0) jump:nt .Ltickline_lwp_leave }
  { memw_locked(r1,p0) = r3 }
  { if (!p0) jump:nt 1b }
  { r3 = memw(r15+#784); r7 = memw(r15+#776) }
  { r3 += mpyi(r2,r7); r6 = memw(r15+#768); r2 = sub(#-1,r14) }
  { r6 = add(#24,mpyi(r6,#40)); memw(r3+#12) = r2 }
  { memd(r3+#0) = r7:6 }
2:
  { r1 = addasl(r15,r4,#3) }
  { r2 = memw_locked(r1) }
  { p0 = cmp.eq(r2,#0); if (!p0.new) r4 = add(r4,#1); if (!p0.new) jump:nt 2b }
  { memw_locked(r1,p0) = r14 }
  { if (!p0) jump:nt 2b }
  { memw(r1+#4) = r3; r7:6 = memd(r15+#768); r2 = r14; jump .Ltickline_lwp_compare }
  .size lwp_handler, . - lwp_handler
  .popsection
)");
