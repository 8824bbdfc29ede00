# A user's project, which has copies of the installed examples beside this file.
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(weft ${WANTED} REQUIRED)
add_executable(hello hello.c)
target_link_libraries(hello weft::weft)
add_executable(embed embed_perftest.c)
target_link_libraries(embed weft::perftest)
