# The real Metal backend, compiled against Apple's own headers, on a stand-in for the system below them.
set(metal_cpp ${CMAKE_CURRENT_BINARY_DIR}/mlx/include/metal_cpp)
if(NOT EXISTS ${metal_cpp})
  # Apple's mlx-metal wheel carries edition 26 of metal-cpp, as a Mac's build does.
  execute_process(
    COMMAND python3 -m pip download --quiet --no-deps --only-binary=:all: --platform macosx_14_0_arm64 --dest .
            --require-hashes -r ${CMAKE_CURRENT_SOURCE_DIR}/requirements.txt
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB wheel ${CMAKE_CURRENT_BINARY_DIR}/mlx_metal-*.whl)
  file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${CMAKE_CURRENT_BINARY_DIR} PATTERNS mlx/include/metal_cpp)
  file(REMOVE ${wheel})
endif()

# metal-cpp uses blocks, which only clang has. The lint reads these flags too.
set(flags -std=c++20 -fblocks -fPIC -O1 -Wall -Wextra -Wno-missing-field-initializers -DFMT_HEADER_ONLY
          -D__MAC_OS_X_VERSION_MIN_REQUIRED=130000 -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
          -isystem${metal_cpp}
          -isystem${CMAKE_CURRENT_SOURCE_DIR}/include
          -idirafter$<TARGET_PROPERTY:kgauge_deps::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
file(GLOB backend CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/device/metal/*.cpp)
list(PREPEND backend ${PROJECT_SOURCE_DIR}/src/device/metal/implementation/implementation.cpp)
list(TRANSFORM backend REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" backend ${backend})
file(GENERATE OUTPUT backend.cpp CONTENT "${backend}")
file(GENERATE OUTPUT compile_flags.txt CONTENT "$<JOIN:${flags},\n>\n")
function(compile_with_blocks name source)
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND ${KGAUGE_CLANG} ${flags} $<$<BOOL:${KGAUGE_WERROR}>:-Werror> -MD -MF ${name}.d
            -MT ${CMAKE_CURRENT_BINARY_DIR}/${name}.o -c ${source} -o ${name}.o
    DEPENDS ${source}
    DEPFILE ${name}.d
    VERBATIM COMMAND_EXPAND_LISTS)
endfunction()
compile_with_blocks(backend ${CMAKE_CURRENT_BINARY_DIR}/backend.cpp)
compile_with_blocks(saxpy ${PROJECT_SOURCE_DIR}/examples/metal/saxpy.cpp)

add_library(stand_in STATIC backend.o)
kgauge_add_folders(stand_in .)
target_include_directories(stand_in PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(stand_in PRIVATE KGAUGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" INTERFACE KGAUGE_STAND_IN)
target_compile_options(stand_in PRIVATE -O1)
target_link_libraries(stand_in PRIVATE kgauge_core)
# So that this backend is linked, and not the library's absent one.
target_link_options(stand_in INTERFACE LINKER:--undefined=_ZN6kgauge13metal_backendEv)

add_executable(kgauge_on_stand_in main.cpp)
target_compile_options(kgauge_on_stand_in PRIVATE -O0)
target_link_libraries(kgauge_on_stand_in PRIVATE stand_in kgauge_core)
target_link_options(kgauge_on_stand_in PRIVATE LINKER:--wrap=send)

add_executable(metal_example saxpy.o)
target_link_libraries(metal_example PRIVATE stand_in kgauge::main)
set_target_properties(kgauge_on_stand_in metal_example PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                                                                  LINKER_LANGUAGE CXX)
