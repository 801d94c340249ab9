foreach(part first_part second_part)
  add_library(${part} MODULE part.cpp)
  target_link_libraries(${part} PRIVATE ferrule::ferrule ferrule_warnings)
endforeach()
add_executable(two_libraries main.cpp)
target_link_libraries(two_libraries PRIVATE ferrule_warnings ${CMAKE_DL_LIBS})
add_test(NAME two_libraries COMMAND two_libraries $<TARGET_FILE:first_part> $<TARGET_FILE:second_part>
                                    "$<IF:$<BOOL:${FERRULE_BUILD_SHARED}>,20.0,another copy of Ferrule>")
