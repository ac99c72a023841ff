# spirvkit_optimize(TARGET SOURCES a.spv b.spv... [OUT_DIR dir] [EMIT spirv|c|wgsl|assembly] [FLAGS flags...])
#
# Optimizes the shaders before TARGET is built, in one call, and only those that changed. OUT_DIR defaults to
# TARGET_shaders in the build folder. With EMIT c it is added to the include path of TARGET.

# Beside this package, in a virtual environment or another prefix.
find_program(SPIRVKIT_EXECUTABLE spirvkit REQUIRED
    HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../Scripts")

function(spirvkit_optimize target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUT_DIR;EMIT" "SOURCES;FLAGS")
    if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
        message(FATAL_ERROR "usage: spirvkit_optimize(TARGET SOURCES ... [OUT_DIR dir] [EMIT format] [FLAGS ...])")
    endif()
    if(arg_FLAGS MATCHES "(^|;)--(emit|out-dir)")
        message(FATAL_ERROR "spirvkit_optimize: give EMIT and OUT_DIR, in place of those FLAGS")
    endif()
    if(NOT arg_OUT_DIR)
        set(arg_OUT_DIR "${target}_shaders")
    endif()
    if(NOT arg_EMIT)
        set(arg_EMIT spirv)
    endif()
    set(suffix_spirv .spv)
    set(suffix_c .h)
    set(suffix_wgsl .wgsl)
    set(suffix_assembly .spvasm)
    get_filename_component(out_dir "${arg_OUT_DIR}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")

    set(sources "")
    set(outputs "")
    foreach(source IN LISTS arg_SOURCES)
        get_filename_component(source "${source}" ABSOLUTE)
        # As `spirvkit opt` names it: only a module's suffix gives way, and a binary keeps its name.
        get_filename_component(name "${source}" NAME)
        string(TOLOWER "${name}" lower)
        if(lower MATCHES ".\\.spvasm$" OR (lower MATCHES ".\\.spv$" AND NOT arg_EMIT STREQUAL "spirv"))
            get_filename_component(name "${source}" NAME_WLE)
            string(APPEND name "${suffix_${arg_EMIT}}")
        elseif(NOT arg_EMIT STREQUAL "spirv")
            string(APPEND name "${suffix_${arg_EMIT}}")
        endif()
        list(APPEND sources "${source}")
        list(APPEND outputs "${out_dir}/${name}")
    endforeach()

    string(MD5 id "${outputs}")
    string(SUBSTRING "${id}" 0 8 id)
    set(work "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/spirvkit_${id}")
    file(WRITE "${work}/settings.cmake"
        "set(program [==[${SPIRVKIT_EXECUTABLE}]==])\n"
        "set(sources [==[${sources}]==])\n"
        "set(outputs [==[${outputs}]==])\n"
        "set(flags [==[--emit;${arg_EMIT};--out-dir;${out_dir};${arg_FLAGS}]==])\n")
    add_custom_target(${target}_shaders_${id}
        COMMAND "${CMAKE_COMMAND}" "-Dwork=${work}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/optimize-changed.cmake"
        DEPENDS ${sources}
        BYPRODUCTS ${outputs}
        VERBATIM)
    add_dependencies(${target} ${target}_shaders_${id})
    if(arg_EMIT STREQUAL "c")
        target_include_directories(${target} PRIVATE "${out_dir}")
    endif()
endfunction()
