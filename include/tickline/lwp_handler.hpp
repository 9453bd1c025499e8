// A drop-in for the lwp_handler that TVM's profiling pass calls. Include it in one file of the DSP's module, link that
// in place of TVM's handler, and start a capture with room for the ids:
//
//     tickline::hexagon::options options;
//     options.lwp_ids = 5000;
//     tickline::hexagon::start(buffer, bytes, options);
#pragma once

#include <tickline/tickline.hpp>

#if !TICKLINE_DETAIL_DSP
#error "Tickline: <tickline/lwp_handler.hpp> is for the DSP; the host reads its results with <tickline/hexagon.hpp>"
#elif defined(TICKLINE_DISABLE)
__asm__(
    ".pushsection .text.lwp_handler,\"axG\",@progbits,lwp_handler,comdat\n.weak lwp_handler\n"
    "lwp_handler: jumpr r31\n.popsection");
#else
#include <tickline/hexagon/dsp/lwp_assembly.hpp>
#endif
