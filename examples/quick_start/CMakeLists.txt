add_executable(quick_start main.cpp)
target_link_libraries(quick_start PRIVATE tickline::tickline)
