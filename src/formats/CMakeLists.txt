file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(sources)
  opwright_module(formats SOURCES ${sources}
    LINK opwright_core nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
endif()
