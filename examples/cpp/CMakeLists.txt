cmake_minimum_required(VERSION 3.16)
project(genotyping CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(hapweave 0.1 REQUIRED)

add_executable(genotyping genotyping.cpp)
target_link_libraries(genotyping hapweave::hapweave)

add_executable(genotyping_static genotyping.cpp)
target_link_libraries(genotyping_static hapweave::static)
