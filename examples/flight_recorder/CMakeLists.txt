add_executable(flight_recorder main.cpp)
target_link_libraries(flight_recorder PRIVATE tickline::tickline)
