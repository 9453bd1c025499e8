include(../common/hexagon.cmake)

add_executable(hexagon_offload main.cpp)
target_link_libraries(hexagon_offload PRIVATE tickline::tickline)
tickline_compile_for_hexagon(hexagon_offload DSP_PROGRAM offload_dsp dsp/main.cpp)
