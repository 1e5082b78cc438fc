if(SLIPWAY_TESTS)
  find_package(GTest REQUIRED)
  find_library(RAPIDCHECK rapidcheck REQUIRED)

  # Tests are not optimised, which halves the time that they take to compile.
  slipway_precompiled_header(test_headers <gmock/gmock.h> <gtest/gtest.h>)
  target_link_libraries(test_headers PRIVATE GTest::gmock GTest::gtest_main)
  target_compile_options(test_headers PRIVATE -O0)
  add_custom_target(unit_tests)

  # tests/unit/NAME tests src/NAME, and links nothing above that library.
  file(GLOB directories LIST_DIRECTORIES true CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/unit" unit/*)
  foreach(name IN LISTS directories)
    file(GLOB sources CONFIGURE_DEPENDS "unit/${name}/*.cpp")
    if(sources)
      add_executable(test_${name} ${sources})
      target_link_libraries(test_${name} PRIVATE slipway_${name} GTest::gmock GTest::gtest_main ${RAPIDCHECK})
      target_compile_definitions(test_${name} PRIVATE SLIPWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
      target_compile_options(test_${name} PRIVATE -O0)
      target_precompile_headers(test_${name} REUSE_FROM test_headers)
      add_dependencies(unit_tests test_${name})
      add_test(NAME ${name} COMMAND test_${name})
    endif()
  endforeach()
endif()

if(SLIPWAY_FUZZ)
  # tests/fuzz/LIBRARY_WHAT.cpp fuzzes a reader of src/LIBRARY.
  file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
  foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM name)
    string(REGEX REPLACE "_.*" "" library "${name}")
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE slipway_${library})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
  target_link_libraries(fuzz_dockerfile_parse PRIVATE slipway_check) # it checks what it parses
endif()
