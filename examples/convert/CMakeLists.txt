add_executable(convert main.cpp)
target_link_libraries(convert PRIVATE tickline::tickline)
