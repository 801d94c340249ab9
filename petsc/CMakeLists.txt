add_library(ferrule_petsc MODULE conversions.cpp ksp.cpp pc.cpp system.cpp)
ferrule_seal(ferrule_petsc ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(ferrule_petsc PRIVATE ferrule::mpi PkgConfig::ferrule_petsc)
