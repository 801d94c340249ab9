foreach(example tour heat_stencil finite_elements elasticity newton)
  ferrule_add_program(${example} ${example}.cpp)
endforeach()

# It has no kernels of its own, and so needs no GPU compiler.
add_executable(stokes stokes.cpp)
target_link_libraries(stokes PRIVATE ferrule::ferrule ferrule_warnings)

add_library(cross_sections STATIC)
ferrule_add_kernels(cross_sections RELOCATABLE transport/cross_sections.cpp)
target_link_libraries(cross_sections PUBLIC ferrule::ferrule PRIVATE ferrule_warnings)
ferrule_add_program(transport RELOCATABLE transport/main.cpp)
target_link_libraries(transport PRIVATE cross_sections)

foreach(example particle_in_cell molecular_dynamics element_operator)
  ferrule_add_program(${example} simulations/${example}.cpp)
endforeach()

foreach(example heat_stencil finite_elements elasticity newton stokes transport molecular_dynamics element_operator)
  add_test(NAME ${example} COMMAND ${example})
endforeach()

if(FERRULE_MPI)
  ferrule_add_program(matrix_free_mpi matrix_free_mpi.cpp)
  target_link_libraries(matrix_free_mpi PRIVATE ferrule::mpi)
  ferrule_add_mpi_test(matrix_free_mpi 3 matrix_free_mpi)
  target_link_libraries(particle_in_cell PRIVATE ferrule::mpi)
  target_compile_definitions(particle_in_cell PRIVATE WITH_MPI)
  ferrule_add_mpi_test(particle_in_cell 5 particle_in_cell)
else()
  add_test(NAME particle_in_cell COMMAND particle_in_cell)
endif()

if(FERRULE_ACCELERATOR STREQUAL "cuda")
  ferrule_add_vendor_program(existing_cuda existing_cuda.cpp)
endif()

# The tour names each span after its vector, as users will.
set_property(SOURCE tour.cpp APPEND PROPERTY COMPILE_OPTIONS $<IF:$<COMPILE_LANGUAGE:CUDA>,-Xcompiler=-Wno-shadow,-Wno-shadow>)
