if(SLIPWAY_TESTS)
  find_package(GTest REQUIRED)
  find_library(RAPIDCHECK rapidcheck REQUIRED)

  # tests/unit/NAME tests src/NAME, and links nothing above it.
  file(GLOB folders LIST_DIRECTORIES true CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/unit" unit/*)
  foreach(name IN LISTS folders)
    file(GLOB sources CONFIGURE_DEPENDS "unit/${name}/*.cpp")
    if(sources)
      add_executable(test_${name} ${sources})
      target_link_libraries(test_${name} PRIVATE slipway_${name} GTest::gmock GTest::gtest_main ${RAPIDCHECK})
      target_compile_definitions(test_${name} PRIVATE SLIPWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
      target_compile_options(test_${name} PRIVATE -O0) # halves the time that they take to compile
      add_test(NAME ${name} COMMAND test_${name})
    endif()
  endforeach()
endif()

if(SLIPWAY_FUZZ)
  # tests/fuzz/FOLDER_WHAT.cpp fuzzes a reader of src/FOLDER.
  file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
  foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM name)
    string(REGEX REPLACE "_.*" "" folder "${name}")
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE slipway_${folder})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
  target_link_libraries(fuzz_dockerfile_parse PRIVATE slipway_check) # it checks what it parses
endif()
