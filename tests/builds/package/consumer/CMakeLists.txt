# A user's project. HOW says in which way it takes Tickline, and FROM from where.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 14) # the target must raise this to 17

if(HOW STREQUAL "find_package")
  find_package(tickline ${VERSION} REQUIRED PATHS ${FROM} NO_DEFAULT_PATH)
elseif(HOW STREQUAL "add_subdirectory")
  add_subdirectory(${FROM} tickline)
else()
  include(FetchContent)
  FetchContent_Declare(tickline GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(tickline)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE tickline::tickline)
