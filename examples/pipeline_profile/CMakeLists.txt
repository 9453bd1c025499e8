add_executable(pipeline_profile main.cpp)
target_link_libraries(pipeline_profile PRIVATE tickline::tickline)
