set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Several source files are compiled as one unit, so that they share the work of reading headers.
# Small units make an edit quick to compile. With 0, a unit is a whole library, which makes a full build quickest.
option(CMAKE_UNITY_BUILD "Compile several source files as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 8 CACHE STRING "The number of source files in a unit, or 0 for no limit")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")

find_program(CCACHE ccache)
if(CCACHE)
  # ccache needs these two settings in order to work with a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_SLOPPINESS=pch_defines,time_macros" "${CCACHE}")
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(-Wl,--as-needed)

# Designated initializers leave out the members whose default is right, so missing initializers are allowed.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
# GCC 12 reports overlapping and overflowing copies inside std::string that do not exist (see GCC bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-array-bounds -Wno-stringop-overflow)
endif()
# Some libraries add this option. A precompiled header is usable only if every file has the option.
add_compile_options(-pthread)
# From GCC 13 on, this warning fires for a function that takes a temporary and returns any reference.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  add_compile_options(-Wno-dangling-reference)
endif()
# Warnings are errors only with the compilers that CI uses. A newer compiler's warnings must not stop a user.
if("${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 14)[.]")
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()

if(SLIPWAY_SANITIZE)
  add_compile_options(-fsanitize=${SLIPWAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${SLIPWAY_SANITIZE})
  # The sanitizers add some 80 MB of data with pointers, which a position-independent program relocates at every start.
  add_link_options(-no-pie)
endif()
if(SLIPWAY_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
