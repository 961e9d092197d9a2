find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Everything that needs an installed opwright shares this one, which costs no second build.
set(prefix ${PROJECT_BINARY_DIR}/installed)
add_test(NAME Packaging.Install COMMAND sh -c [[rm -rf "$2" && "$0" --install "$1" --prefix "$2"]]
  ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${prefix})
set_tests_properties(Packaging.Install PROPERTIES FIXTURES_SETUP installed)

add_test(NAME Packaging.Notices COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/notices.py ${prefix})
set_tests_properties(Packaging.Notices PROPERTIES FIXTURES_REQUIRED installed)

get_property(libraries GLOBAL PROPERTY OPWRIGHT_SHIPPED_LIBRARIES)
foreach(library IN LISTS libraries)
  get_target_property(exports ${library} OPWRIGHT_EXPORTS)
  get_target_property(shares_kernels ${library} OPWRIGHT_SHARES_KERNELS)
  add_test(NAME Packaging.SelfContained.${library} COMMAND Python3::Interpreter
    ${CMAKE_CURRENT_SOURCE_DIR}/self_contained.py $<TARGET_FILE:${library}>
    $<BOOL:${shares_kernels}> ${exports})
endforeach()
