cmake_minimum_required(VERSION 3.16)
project(surefoot LANGUAGES CXX)

find_package(Protobuf CONFIG QUIET)  # installed with newer releases, which need it
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)

# Generated C++ must match the installed runtime exactly, so it is generated here rather than committed.
get_filename_component(protos "${CMAKE_CURRENT_SOURCE_DIR}/../../protos" ABSOLUTE)
set(contract "${protos}/surefoot_api/v1/surefoot.proto")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/surefoot_api/v1/surefoot")
add_custom_command(
  OUTPUT "${generated}.pb.cc" "${generated}.pb.h" "${generated}.grpc.pb.cc" "${generated}.grpc.pb.h"
  COMMAND protobuf::protoc "-I${protos}" --cpp_out=. --grpc_out=.
          "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>" "${contract}"
  DEPENDS "${contract}"
  VERBATIM)

add_library(surefoot STATIC "${generated}.pb.cc" "${generated}.grpc.pb.cc")
add_library(surefoot::surefoot ALIAS surefoot)
target_include_directories(surefoot PUBLIC include)
target_include_directories(surefoot SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(surefoot PUBLIC gRPC::grpc++ protobuf::libprotobuf)
target_compile_features(surefoot PUBLIC cxx_std_17)
set_target_properties(surefoot PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  add_executable(robot robot.cc)
  target_link_libraries(robot PRIVATE surefoot::surefoot)
  target_compile_options(robot PRIVATE -Wall -Wextra)
endif()
